#include "cli/mcp/calls.h"

#include <sys/timerfd.h>

#include "base/memory.h"

struct mcp_worker {
    struct mcp_request request;
    const struct mcp_tool *tool;
    struct mcp_call call;
    pthread_t thread;

    /* The call's cancel_fd. It goes off at the call's deadline, or at once to cancel it. */
    int timer;
    _Atomic bool cancelled;
    _Atomic bool done;
};

static void worker_free(struct mcp_worker *worker) {
    mcp_answer_unref(worker->request.answer);
    json_decref(worker->request.id);
    json_decref(worker->call.arguments);
    json_decref(worker->call.content);
    client_free(worker->call.remote.client);
    close_fd(&worker->timer);
    free(worker);
}
DEFINE_AUTO_POINTER(struct mcp_worker, worker_free)

/* `failure` is NULL after a success. What the tool had to say before it failed is kept. */
static void reply(struct mcp_worker *worker, const struct error *failure) {
    if (failure)
        json_array_insert_new(worker->call.content, 0,
                              mcp_text_block(failure->code == ERROR_INTERRUPTED
                                                 ? "the server did not finish in time; the call "
                                                   "may have had its effect"
                                                 : failure->message));
    mcp_reply(&worker->request,
              json_pack("{s:o, s:b}", "content", TAKE_POINTER(worker->call.content), "isError",
                        !!failure));
}

static void *work(void *context) {
    struct mcp_worker *worker = context;
    struct error failure = {0};
    int result = worker->tool->perform(&worker->call, &failure);
    json_decref(TAKE_POINTER(worker->call.arguments));
    client_free(TAKE_POINTER(worker->call.remote.client));

    /* Before the reply, which the client may follow with another call at once. */
    worker->done = true;
    if (!worker->cancelled)
        reply(worker, result < 0 ? &failure : NULL);
    mcp_answer_unref(TAKE_POINTER(worker->request.answer));
    return NULL;
}

static void set_timer(int timer, int64_t duration) {
    /* Zero would disarm it. */
    const struct itimerspec when = {.it_value = {duration / SECOND, 1}};
    timerfd_settime(timer, 0, &when, NULL);
}

static void await_worker(struct mcp_worker **slot) {
    pthread_join((*slot)->thread, NULL);
    worker_free(TAKE_POINTER(*slot));
}

/* Returns its index. */
static int find_free_slot(struct mcp_calls *calls, struct error *error) {
    for (int i = 0; i < MCP_CALLS_MAX; i++) {
        if (calls->workers[i] && calls->workers[i]->done)
            await_worker(&calls->workers[i]);
        if (!calls->workers[i])
            return i;
    }
    return error_set(error, ERROR_BUSY, "%d calls are under way; wait for one to end",
                     MCP_CALLS_MAX);
}

/* Returns the slot that it is to have. */
static int start_worker(struct mcp_calls *calls, struct mcp_worker *worker, struct error *error) {
    struct mcp_call *call = &worker->call;
    TRY(mcp_tool_check(worker->tool, call, error));
    int slot = TRY(find_free_slot(calls, error));

    worker->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (worker->timer < 0)
        return error_system(error, "cannot make a timer");
    set_timer(worker->timer, mcp_call_patience(call));

    const struct remote *shared = calls->session->remote;
    call->remote = (struct remote){
        .endpoints = shared->endpoints, .token = shared->token, .cancel_fd = worker->timer};
    TRY(client_new(&call->remote.client, error));
    TRY(thread_start(work, worker, &worker->thread, error));
    return slot;
}

void mcp_calls_start(struct mcp_calls *calls, const struct mcp_request *request,
                     const struct mcp_tool *tool, json_t *arguments) {
    AUTO(worker_free) struct mcp_worker *worker = NEW(struct mcp_worker);
    *worker = (struct mcp_worker){
        .request = {mcp_answer_ref(request->answer), json_incref(request->id),
                    request->is_stateless},
        .tool = tool,
        .call = {.session = calls->session,
                 .arguments = json_incref(arguments),
                 .content = json_array()},
        .timer = -1,
    };

    struct error failure = {0};
    int slot = start_worker(calls, worker, &failure);
    if (slot < 0)
        reply(worker, &failure);
    else
        calls->workers[slot] = TAKE_POINTER(worker);
}

static struct mcp_worker *find_worker(const struct mcp_calls *calls, const json_t *id) {
    for (size_t i = 0; i < MCP_CALLS_MAX; i++) {
        struct mcp_worker *worker = calls->workers[i];
        if (worker && !worker->done && json_equal(worker->request.id, id))
            return worker;
    }
    return NULL;
}

bool mcp_calls_has(const struct mcp_calls *calls, const json_t *id) {
    return find_worker(calls, id) != NULL;
}

static void cancel(struct mcp_worker *worker) {
    if (!worker)
        return;
    worker->cancelled = true;
    set_timer(worker->timer, 0);
}

void mcp_calls_cancel(struct mcp_calls *calls, const json_t *id) {
    cancel(find_worker(calls, id));
}

void mcp_calls_cancel_all(struct mcp_calls *calls) {
    for (size_t i = 0; i < MCP_CALLS_MAX; i++)
        cancel(calls->workers[i]);
}

void mcp_calls_await_all(struct mcp_calls *calls) {
    for (size_t i = 0; i < MCP_CALLS_MAX; i++)
        if (calls->workers[i])
            await_worker(&calls->workers[i]);
}
