/* A replica's API in front of a worker's. Neither has a controller, so only the routes that need
 * none are asked for. */
#include "../unit.h"

#include "../http/fixture.h"
#include "../http/peer.h"
#include "api/api.h"
#include "api/relayed.h"
#include "http/relay.h"
#include "secret/cluster_identity.h"

static struct tls_context *worker_tls;
static struct tls_context *replica_tls;
static struct api *worker;
static struct api *replica;

static bool pass_on(struct http_exchange *exchange, enum plane plane, const struct site *site,
                    void *context __attribute__((unused))) {
    struct http_upstream upstream = {api_cluster_address(worker), "node", .tls = replica_tls};
    if (!http_request_header(http_exchange_request(exchange), "As-It-Came"))
        relayed_add_headers(&upstream.headers, exchange, plane, site);
    http_relay(exchange, &upstream, NULL);
    text_list_clear(&upstream.headers);
    return true;
}

static int start(void **state __attribute__((unused))) {
    worker_tls = cluster_identity_of_worker(&(struct key){{1}}, "node");
    replica_tls = cluster_identity_of_replica(&(struct key){{1}});
    const struct api_settings of_worker = {
        .listen = "127.0.0.1:0", .cluster_listen = "127.0.0.1:0", .cluster_tls = worker_tls};
    const struct api_settings of_replica = {"127.0.0.1:0", "127.0.0.1:0", .intercept = pass_on};
    TRY(api_start(NULL, &of_worker, &worker, NULL));
    return api_start(NULL, &of_replica, &replica, NULL);
}

static int stop(void **state __attribute__((unused))) {
    api_free(replica);
    api_free(worker);
    tls_context_free(replica_tls);
    tls_context_free(worker_tls);
    return 0;
}

static void assert_answer(const char *origin, const char *request, const char *part) {
    AUTO(peer_close) struct peer peer = peer_connect(origin);
    peer_send(&peer, request);
    peer_expect(&peer, part);
}

TEST(each_plane_reaches_its_own_routes_on_the_worker) {
    assert_answer(api_management_url(replica), GET("/llms.txt"), "HTTP/1.1 200 ");
    assert_answer(api_data_plane_url(replica), GET("/llms.txt"),
                  "{\"error\":{\"code\":\"not_found\"");
    assert_answer(api_data_plane_url(replica), POST("/x") "X-Request-Id: mine\r\n\r\n",
                  "x-request-id: mine\r\n");
}

TEST(a_client_cannot_speak_for_a_replica) {
    assert_answer(api_data_plane_url(replica),
                  POST("/x") "As-It-Came: 1\r\nberth-relay-plane: management\r\n"
                             "Berth-Relay-Site: http 1 - -\r\n\r\n",
                  "lacks the headers that a replica adds");
}

TEST(a_workers_own_listener_has_only_health_and_metrics) {
    assert_answer(api_management_url(worker), GET("/healthz"), "\r\n\r\nok");
    assert_answer(api_management_url(worker), GET("/metrics"),
                  "berth_http_connections{listener=\"cluster\"}");
    assert_answer(api_management_url(worker), GET("/v1/sandboxes"), "this is a worker");
    assert_null(api_cluster_address(replica));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_plane_reaches_its_own_routes_on_the_worker),
        cmocka_unit_test(a_client_cannot_speak_for_a_replica),
        cmocka_unit_test(a_workers_own_listener_has_only_health_and_metrics),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
