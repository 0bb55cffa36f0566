/* A process that is cut off from PostgreSQL, by a relay that stops passing bytes on. */
#include <arpa/inet.h>
#include <poll.h>

#include "database/probes.h"
#include "store/postgres/pool.h"

#define PAIRS_MAX 64

/* Each connection is a pair of sockets, after the listening one and a gap. */
struct relay {
    struct sockaddr_in server;
    struct pollfd sockets[2 + 2 * PAIRS_MAX];
    size_t count;
    _Atomic bool cut;
    _Atomic bool ending;
    pthread_t thread;
};

static void take_connection(struct relay *relay) {
    int near = accept(relay->sockets[0].fd, NULL, NULL);
    int far = socket(AF_INET, SOCK_STREAM, 0);
    if (near < 0 || far < 0 || relay->count == ARRAY_SIZE(relay->sockets) ||
        connect(far, (struct sockaddr *)&relay->server, sizeof relay->server) < 0)
        abort();
    relay->sockets[relay->count++] = (struct pollfd){.fd = near, .events = POLLIN};
    relay->sockets[relay->count++] = (struct pollfd){.fd = far, .events = POLLIN};
}

static void *pass_on(void *argument) {
    struct relay *relay = argument;
    while (!relay->ending) {
        if (poll(relay->sockets, relay->cut ? 0 : relay->count, 10) <= 0 || relay->cut)
            continue;
        if (relay->sockets[0].revents)
            take_connection(relay);

        for (size_t i = 2; i < relay->count; i++) {
            int from = relay->sockets[i].fd;
            int to = relay->sockets[i ^ 1].fd;
            if (!relay->sockets[i].revents || from < 0 || to < 0)
                continue;
            char bytes[4096];
            ssize_t length = read(from, bytes, sizeof bytes);
            if (length <= 0 || send(to, bytes, (size_t)length, MSG_NOSIGNAL) < 0) {
                close_fd(&relay->sockets[i].fd);
                close_fd(&relay->sockets[i ^ 1].fd);
            }
        }
    }
    return NULL;
}

/* Returns the test's database's URL by way of the relay. */
static char *relay_start(struct relay *relay) {
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listening = socket(AF_INET, SOCK_STREAM, 0);
    if (listening < 0 || bind(listening, (struct sockaddr *)&own, sizeof own) < 0 ||
        listen(listening, PAIRS_MAX) < 0 ||
        getsockname(listening, (struct sockaddr *)&own, &(socklen_t){sizeof own}) < 0)
        abort();

    relay->server = own;
    relay->server.sin_port = htons((uint16_t)strtol(strrchr(test_database_url, ':') + 1, NULL, 10));
    relay->sockets[0] = (struct pollfd){.fd = listening, .events = POLLIN};
    relay->sockets[1].fd = -1;
    relay->count = 2;
    assert_int_equal(thread_start(pass_on, relay, &relay->thread, NULL), 0);
    return text_format("%s?port=%d", test_database_url, ntohs(own.sin_port));
}

static void relay_stop(struct relay *relay) {
    relay->ending = true;
    pthread_join(relay->thread, NULL);
    for (size_t i = 0; i < relay->count; i++)
        close_fd(&relay->sockets[i].fd);
}

DEFINE_AUTO_VALUE(struct relay, relay_stop)

struct caller {
    struct store *store;
    pthread_t thread;
    int result;
};

static void *count(void *argument) {
    struct caller *caller = argument;
    caller->result = count_notes(caller->store);
    return NULL;
}

static void *write_one(void *argument) {
    struct caller *caller = argument;
    caller->result = add_note(caller->store, "from outside", 1);
    return NULL;
}

TEST(one_that_is_cut_off_fails_in_time_holds_nobody_up_and_recovers) {
    AUTO(store_free) struct store *outside = open_with_notes(state);
    AUTO(relay_stop) struct relay relay = {0};
    AUTO_FREE char *url = relay_start(&relay);
    AUTO(store_free) struct store *store = NULL;
    assert_int_equal(store_open_shared(url, &store, NULL), 0);

    struct ear ear = {.lock = PTHREAD_MUTEX_INITIALIZER};
    AUTO(store_listener_free) struct store_listener *listener = NULL;
    assert_int_equal(store_listen(store, (const char *[]){"a", NULL}, hear, &ear, &listener, NULL),
                     0);
    WAIT_UNTIL(has_heard(&ear, "!"));

    AUTO(transaction_end) struct transaction transaction = {0};
    assert_int_equal(transaction_begin(store, STORE_DURABLE, &transaction, NULL), 0);
    add_note(store, "cut off", 1);
    relay.cut = true;
    struct deadline deadline = deadline_in(2 * LINK_PATIENCE);

    struct caller writer = {.store = outside};
    struct caller readers[2 * POOL_LINKS_MAX];
    assert_int_equal(thread_start(write_one, &writer, &writer.thread, NULL), 0);
    for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
        readers[i].store = store;
        assert_int_equal(thread_start(count, &readers[i], &readers[i].thread, NULL), 0);
    }

    assert_int_equal(transaction_commit(&transaction, NULL), -ERROR_UNAVAILABLE);
    for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
        pthread_join(readers[i].thread, NULL);
        assert_int_equal(readers[i].result, -ERROR_UNAVAILABLE);
    }
    pthread_join(writer.thread, NULL);
    assert_int_equal(writer.result, 0);
    assert_false(deadline_passed(deadline));

    /* The listener's next question began later, and it too must go unanswered. */
    assert_int_equal(count_notes(store), -ERROR_UNAVAILABLE);
    relay.cut = false;
    WAIT_UNTIL(has_heard(&ear, "!!"));
    assert_int_equal(count_notes(store), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(one_that_is_cut_off_fails_in_time_holds_nobody_up_and_recovers),
    };
    return RUN_ON_POSTGRES(tests);
}
