/* What the operator says about builds. */
#pragma once

struct build_settings {
    unsigned at_once;
    unsigned upload_retention;  /* seconds since an upload was last wanted */
    unsigned untagged_releases; /* that a template keeps */
};
