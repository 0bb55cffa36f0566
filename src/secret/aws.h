/* Reading a secret from AWS Secrets Manager.
 *
 * The account and the endpoint come from the server's environment alone: AWS_ACCESS_KEY_ID,
 * AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN; AWS_ENDPOINT_URL_SECRETS_MANAGER or
 * AWS_ENDPOINT_URL. No file is read, and no metadata service is asked. The region is the ARN's. */
#pragma once

#include "model/credential.h"

/* Gives the current version's text, which has passed credential_value_check().
 *   ERROR_UNAVAILABLE   no answer was to be had; an earlier value may well be good still
 *   ERROR_PRECONDITION  AWS refused, or the secret or the server's environment will not do */
int aws_read_secret(const char *arn, struct secret *ret_value, struct error *error);

/* Where a secret's requests go. It is HTTPS, or HTTP to loopback. */
int aws_endpoint(const struct secret_location *location, char **ret_url, struct error *error);
