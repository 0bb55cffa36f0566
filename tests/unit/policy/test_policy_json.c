#include "base/buffer.h"
#include "policy/helpers.h"

#define ALLOW(item) "{'egress':{'default_action':'deny','allow':[" item "]}}"
#define REFERENCE "'credential_reference_id':'" SOME_CREDENTIAL "'"
#define RULE(destination, method, binding)                                        \
    "'network_credential_rules':[{'rule_id':'r','destination':{" destination "}," \
    "'supported_http_methods':[" method "],'credential_header_bindings':[{" binding "}]}]"
#define HOST "'exact_host':'a.test'"
#define HEADER "'header_name':'x-key'," REFERENCE
#define PREFIX(path) "{" RULE(HOST ",'path_prefix':'" path "'", "'GET'", HEADER) "}"
#define BOUND(binding) "{" RULE(HOST, "'GET'", binding) "}"

static int normalize(const char *text, char **ret_text, struct error *error) {
    json_auto_t *object = json_of(text);
    return network_policy_normalize(object, "p", ret_text, error);
}

static void assert_normal(const char *given, const char *expected) {
    AUTO_FREE char *text = NULL;
    AUTO_FREE char *again = NULL;
    AUTO_FREE char *quoted = with_double_quotes(expected);
    assert_int_equal(normalize(given, &text, NULL), 0);
    assert_string_equal(text, quoted);
    assert_int_equal(normalize(text, &again, NULL), 0);
    assert_string_equal(again, quoted);
}

TEST(a_policy_is_stored_in_one_form) {
    assert_normal("{'unknown':1,'tls_interception':null}",
                  "{'version':'v1','egress':{'default_action':'deny','allow':[],'deny':[]}}");
    assert_normal(
        "{'tls_interception':'off','tls_interception_exemptions':[{'port':22,'domain':'A.test.'}],"
        "'egress':{'deny':[{'cidr':'192.0.2.9/24','ip':null}],'default_action':'allow',"
        "'allow':[{'wildcard_domain':'*.B.test'},{'ip':'2001:DB8::0'}]}}",
        "{'version':'v1','egress':{'default_action':'allow','allow':[{'wildcard_domain':'*.b.test'}"
        ","
        "{'ip':'2001:db8::'}],'deny':[{'cidr':'192.0.2.0/24'}]},'tls_interception':'off',"
        "'tls_interception_exemptions':[{'domain':'a.test','port':22}]}");
    assert_normal(BOUND("'header_name':'X-Key'," REFERENCE ",'format':'basic','username':'u'"),
                  "{'version':'v1','egress':{'default_action':'deny','allow':[],'deny':[]}," RULE(
                      HOST ",'port':443", "'GET'", HEADER ",'format':'basic','username':'u'") "}");
}

TEST(each_mistake_is_named_by_its_place) {
    const char *cases[][2] = {
        {"[]", "p must be an object"},
        {"{'version':'v2'}", "p.version must be \"v1\""},
        {"{'egress':{'default_action':'allow'},'deny':[]}", "p.deny belongs inside \"egress\""},
        {"{'egress':{}}", "p.egress.default_action is required"},
        {"{'egress':{'default_action':'allow\\u0000'}}", "default_action must be \"deny\" or"},
        {"{'egress':{'default_action':'deny','alow':[]}}", "p.egress.alow is not a known field"},
        {"{'egress':{'default_action':'deny','deny':{}}}", "p.egress.deny must be an array"},
        {ALLOW("'a.test'"), "p.egress.allow[0] must be an object"},
        {ALLOW("{'domain':'a.test'},{}"), "allow[1] must have exactly one"},
        {ALLOW("{'domain':'a.test','ip':'192.0.2.1'}"), "allow[0] must have exactly one"},
        {ALLOW("{'domain':'192.0.2.1'}"), "allow[0].domain must be"},
        {ALLOW("{'domain':'*.a.test'}"), "allow[0].domain must be"},
        {ALLOW("{'domain':'a.test\\u0000.b.test'}"), "allow[0].domain has a control character"},
        {ALLOW("{'wildcard_domain':'a.test'}"), "allow[0].wildcard_domain must be"},
        {ALLOW("{'ip':'192.0.2.0/24'}"), "allow[0].ip must be"},
        {ALLOW("{'cidr':'192.0.2.0'}"), "allow[0].cidr must be"},
        {ALLOW("{'domain':'a.test','port':0}"), "allow[0].port must be 1 to 65535"},
        {ALLOW("{'domain':'a.test','port':'22'}"), "allow[0].port must be an integer"},
        {"{'tls_interception':'off'," RULE(HOST, "'GET'", HEADER) "}", "need tls_interception"},
        {"{" RULE("'exact_host':'*.a.test'", "'GET'", HEADER) "}", "destination.exact_host must"},
        {"{" RULE(HOST, "", HEADER) "}", "supported_http_methods must have 1 to"},
        {"{" RULE(HOST, "'get'", HEADER) "}", "methods[0] must be a method in capitals"},
        {"{" RULE(HOST, "'TRACE'", HEADER) "}", "methods[0] cannot be TRACE"},
        {PREFIX("a"), "path_prefix must"},
        {PREFIX("/a/.."), "path_prefix must"},
        {PREFIX("/./a"), "path_prefix must"},
        {PREFIX("/a//b"), "path_prefix must"},
        {PREFIX("/a%2f"), "path_prefix must"},
        {PREFIX("/a?"), "path_prefix must"},
        {BOUND("'header_name':'Host'," REFERENCE), "header_name cannot be \"host\""},
        {BOUND("'header_name':'X-Space-A'," REFERENCE), "header_name cannot be"},
        {BOUND("'header_name':':path'," REFERENCE), "header_name is not the name of a header"},
        {BOUND("'header_name':'a','credential_reference_id':'x'"),
         "credential_reference_id is not"},
        {BOUND(HEADER "},{" HEADER), "bindings[1] binds \"x-key\" again"},
        {BOUND(HEADER ",'value':'s'"), "bindings[0].value is not a known field"},
        {BOUND(HEADER ",'format':'basic'"), "username is required"},
        {BOUND(HEADER ",'username':'u'"), "username needs the format"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct error error = {0};
        char *text = NULL;
        if (normalize(cases[i][0], &text, &error) >= 0)
            fail_msg("%s was accepted", cases[i][0]);
        assert_mentions(error.message, cases[i][1]);
    }
}

static int normalize_many(size_t count, int label_length, struct error *error) {
    AUTO(buffer_clear) struct buffer items = BUFFER_WITH_LIMIT(MIB);
    for (size_t i = 0; i < count; i++)
        buffer_append_format(&items, "%s{'domain':'%0*zu.%0*d.test'}", i > 0 ? "," : "",
                             label_length, i, label_length, 0);
    AUTO_FREE char *policy = text_format(ALLOW("%s"), buffer_text(&items));
    AUTO_FREE char *text = NULL;
    return normalize(policy, &text, error);
}

TEST(a_policy_is_bounded_in_items_and_in_bytes) {
    struct error error;
    assert_int_equal(normalize_many(DESTINATIONS_MAX, 8, &error), 0);
    assert_int_equal(normalize_many(DESTINATIONS_MAX + 1, 8, &error), -ERROR_INVALID);
    assert_mentions(error.message, "1024 items");
    assert_int_equal(normalize_many(DESTINATIONS_MAX, 63, &error), -ERROR_INVALID);
    assert_mentions(error.message, "128 KiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_policy_is_stored_in_one_form),
        cmocka_unit_test(each_mistake_is_named_by_its_place),
        cmocka_unit_test(a_policy_is_bounded_in_items_and_in_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
