/* What a keeper does about its host's lease, with the test as its QEMU and its agent. */
#include "base/file.h"
#include "stage.h"
#include "vmm/lease.h"

#define BARE(kind) ((struct message){.type = (kind)})
#define DRIVE(action) ((struct message){MESSAGE_MONITOR, .monitor = {action, ""}})
#define READ(id) ((struct message){MESSAGE_READ, .read = {id, 0}})

#define LAPSED                                                                             \
    "this node's lease has lapsed, so its VMs may not run until it reaches the cluster's " \
    "database again"
#define ENDED "its node's lease lapsed, and it was ended because it could not be paused: "
#define PLENTY 64

static char *folder;
static char *path;
static struct lease *lease;

static int set_up(void **state __attribute__((unused))) {
    folder = text_format("%s/berth-test-XXXXXX", getenv("BERTH_TEST_DIR") ?: "/var/tmp");
    assert_non_null(mkdtemp(folder));
    path = text_format("%s/" LEASE_FILE, folder);
    return MUST(lease_open(folder, &lease, &error));
}

static int tear_down(void **state) {
    lease_free(lease);
    MUST(file_remove_tree(AT_FDCWD, folder, &error));
    free(folder);
    free(path);
    return keeper_stop(state);
}

static void extend_by(int64_t duration) {
    MUST(lease_extend(lease, lease_now() + duration, &error));
}

static void start_running(unsigned scale, int answers) {
    keeper_start_leased(scale, path, answers);
    MUST(client_asks(DRIVE(MONITOR_BOOT), &error));
    vmm_hears("cont");
}

/* A keeper has read the lease, and acted on it, by the time that it answers anything. */
static void make_request(void) {
    MUST_FAIL(client_asks(BARE(MESSAGE_DONE), &error), ERROR_PROTOCOL,
              "the keeper sent a reply of type 2");
}

static void lapse(void) {
    lease_lapse(lease);
    make_request();
}

static void ask_agent(struct message request) {
    AUTO(call_close) struct call call = client_sends(request);
    agent_says(agent_hears(request.type)->channel, BARE(MESSAGE_DONE));
    MUST(call_receive(&call, SOON, &error));
    call_close(&call);
    agent_hears(MESSAGE_CLOSE);
}

static void thaw(void) {
    static const uint8_t entropy[WIRE_ENTROPY_SIZE];
    ask_agent((struct message){
        MESSAGE_THAW,
        .thaw = {{entropy, sizeof entropy}, 1, "sbx-1", "0123456789abcdef0123456789abcdef", 7}});
}

static void expect_output(struct call *call, uint32_t channel) {
    struct wire_chunk chunk = {STREAM_STDOUT, {(const uint8_t *)"x", 1}};
    agent_says(channel,
               (struct message){MESSAGE_OUTPUT, .output = {.sequence = 1, .chunks = {&chunk, 1}}});
    MUST(call_receive(call, SOON, &error));
}

static void a_vm_is_paused_at_the_deadline_and_resumed_by_an_extension(void **state
                                                                       __attribute__((unused))) {
    start_running(UNHURRIED, PLENTY);
    extend_by(300);
    make_request();

    /* The keeper is not told of this one, and finds it when the first runs out. */
    int64_t deadline = lease_now() + 600;
    MUST(lease_extend(lease, deadline, &error));
    vmm_hears("stop");
    assert_true(lease_now() >= deadline);
    expect_health(HEALTH_WELL, "");

    extend_by(HOUR);
    vmm_hears("cont");
    assert_false(lifeline_is_cut(deadline_in(0)));
}

static void a_keeper_sleeps_while_the_lease_is_held(void **state __attribute__((unused))) {
    start_running(UNHURRIED, PLENTY);

    /* On a busy host it may have found work waiting each time so far. */
    for (struct deadline deadline = SOON; keeper_sleeps() == 0; poll(NULL, 0, 1))
        assert_false(deadline_passed(deadline));

    extend_by(SECOND);
    make_request();
    uint64_t before = keeper_sleeps();
    vmm_hears("stop");
    assert_in_range(keeper_sleeps() - before, 0, 3);
}

static void nothing_may_start_to_run_during_a_lapse(void **state __attribute__((unused))) {
    lease_lapse(lease);
    keeper_start_leased(UNHURRIED, path, PLENTY);
    MUST_FAIL(client_asks(DRIVE(MONITOR_BOOT), &error), ERROR_UNAVAILABLE, LAPSED);
    MUST_FAIL(client_asks(DRIVE(MONITOR_RESUME), &error), ERROR_UNAVAILABLE, LAPSED);

    extend_by(HOUR);
    make_request();
    assert_false(vmm_has_heard("cont"));
    MUST(client_asks(DRIVE(MONITOR_BOOT), &error));
    vmm_hears("cont");
}

static void a_vm_that_was_asked_to_pause_stays_paused(void **state __attribute__((unused))) {
    for (int during = 0; during <= 1; during++) {
        start_running(UNHURRIED, PLENTY);
        if (during)
            lapse();
        MUST(client_asks(DRIVE(MONITOR_PAUSE), &error));
        lapse();

        extend_by(HOUR);
        make_request();
        assert_false(vmm_has_heard("cont"));
        MUST(client_asks(DRIVE(MONITOR_RESUME), &error));
        vmm_hears("cont");
        link_up();
    }
}

static void requests_to_the_agent_outlast_a_lapse(void **state __attribute__((unused))) {
    start_running(UNHURRIED, PLENTY);
    link_up();
    AUTO(call_close) struct call before = client_sends(READ("before"));
    uint32_t channel = agent_hears(MESSAGE_READ)->channel;

    lapse();
    AUTO(call_close) struct call during = client_sends(READ("during"));
    MUST_FAIL(client_asks(BARE(MESSAGE_FREEZE), &error), ERROR_UNAVAILABLE, LAPSED);
    assert_false(agent_has_input());

    extend_by(HOUR);
    expect_output(&during, agent_hears(MESSAGE_READ)->channel);
    expect_output(&before, channel);
}

static void the_guest_is_given_the_time_afterwards(void **state __attribute__((unused))) {
    start_running(UNHURRIED, PLENTY);
    link_up();
    thaw();
    lapse();

    uint64_t extended_at = (uint64_t)clock_wall_nanoseconds();
    extend_by(HOUR);
    const struct heard *heard = agent_hears(MESSAGE_THAW);
    assert_in_range(heard->message.thaw.wall_nanoseconds, extended_at, clock_wall_nanoseconds());
    assert_string_equal(heard->message.thaw.hostname, "sbx-1");
    assert_int_equal(heard->message.thaw.vm, 7);

    agent_says(heard->channel, BARE(MESSAGE_DONE));
    agent_hears(MESSAGE_CLOSE);
    thaw();
    expect_health(HEALTH_WELL, "");
}

static void a_frozen_workload_is_not_thawed_for_that(void **state __attribute__((unused))) {
    start_running(UNHURRIED, PLENTY);
    link_up();
    thaw();
    ask_agent(BARE(MESSAGE_FREEZE));
    lapse();

    extend_by(HOUR);
    vmm_hears("cont");
    AUTO(call_close) struct call call = client_sends(READ("next"));
    agent_hears(MESSAGE_READ);
}

static void a_vmm_that_does_not_pause_is_ended(void **state __attribute__((unused))) {
    start_running(UNHURRIED, 1);
    int64_t lapsed_at = lease_now();
    lapse();
    assert_true(lifeline_is_cut(deadline_in(0)));
    assert_true(lease_now() - lapsed_at >= LEASE_PAUSE_PATIENCE - 10);
    expect_health(HEALTH_VMM_HUNG, ENDED "timed out");
}

static void so_is_one_that_keeps_its_keeper_waiting(void **state __attribute__((unused))) {
    start_running(UNHURRIED, 1);
    extend_by(500);
    AUTO(call_close) struct call call = client_sends(BARE(MESSAGE_WATCH));
    assert_true(lifeline_is_cut(SOON));
}

static void so_is_one_that_was_given_up_and_may_still_run(void **state __attribute__((unused))) {
    start_running(UNHURRIED, PLENTY);
    console_prints("reboot: Power down\n");
    expect_health(HEALTH_POWERED_OFF, "the guest powered off");
    assert_false(lifeline_is_cut(deadline_in(0)));

    lease_lapse(lease);
    expect_health(HEALTH_POWERED_OFF, "the guest powered off");
    assert_true(lifeline_is_cut(deadline_in(0)));
}

#define LEASED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        LEASED(a_vm_is_paused_at_the_deadline_and_resumed_by_an_extension),
        LEASED(a_keeper_sleeps_while_the_lease_is_held),
        LEASED(nothing_may_start_to_run_during_a_lapse),
        LEASED(a_vm_that_was_asked_to_pause_stays_paused),
        LEASED(requests_to_the_agent_outlast_a_lapse),
        LEASED(the_guest_is_given_the_time_afterwards),
        LEASED(a_frozen_workload_is_not_thawed_for_that),
        LEASED(a_vmm_that_does_not_pause_is_ended),
        LEASED(so_is_one_that_keeps_its_keeper_waiting),
        LEASED(so_is_one_that_was_given_up_and_may_still_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
