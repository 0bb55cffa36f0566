#include "agent/lodger.h"

#include <linux/sched.h>
#include <signal.h>
#include <sys/queue.h>
#include <sys/syscall.h>

#include "base/memory.h"

#define STACK_SIZE (16 * KIB)

struct lodger {
    _Alignas(16) uint8_t stack[STACK_SIZE];
    struct lodger_plan plan;
    _Atomic pid_t present; /* the kernel clears it when the child leaves our memory */
    LIST_ENTRY(lodger) entry;
};

static LIST_HEAD(, lodger) lodgers = LIST_HEAD_INITIALIZER(lodgers);

/* The C library has no clone3() that calls a function on the new stack, and only clone3() puts a
 * child straight into a cgroup. A child starts with its parent's registers, but for the result. */
#if defined(__x86_64__)

long lodger_call(long number, long a, long b, long c, long d) {
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
}

static long clone_and_run(const struct clone_args *how, void (*run)(void *), void *luggage) {
    long result = SYS_clone3;
    __asm__ volatile("syscall\n"
                     "test %%rax, %%rax\n"
                     "jnz 1f\n"
                     "mov %%rdx, %%rdi\n"
                     "call *%%rbx\n"
                     "ud2\n"
                     "1:"
                     : "+a"(result)
                     : "D"(how), "S"(sizeof *how), "b"(run), "d"(luggage)
                     : "rcx", "r11", "cc", "memory");
    return result;
}

#elif defined(__aarch64__)

long lodger_call(long number, long a, long b, long c, long d) {
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
}

static long clone_and_run(const struct clone_args *how, void (*run)(void *), void *luggage) {
    register long x8 __asm__("x8") = SYS_clone3;
    register long x0 __asm__("x0") = (long)how;
    register long x1 __asm__("x1") = sizeof *how;
    register long x2 __asm__("x2") = (long)run;
    register long x3 __asm__("x3") = (long)luggage;
    __asm__ volatile("svc #0\n"
                     "cbnz x0, 1f\n"
                     "mov x0, x3\n"
                     "blr x2\n"
                     "brk #0\n"
                     "1:"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3)
                     : "memory");
    return x0;
}

#else
#error "Berth runs on x86-64 and arm64"
#endif

pid_t lodger_start(struct lodger_plan plan, struct error *error) {
    /* Not zeroed: most of the stack is never touched. */
    struct lodger *lodger = memory_resize(NULL, 1, sizeof *lodger);
    lodger->plan = plan;
    lodger->present = true;
    LIST_INSERT_HEAD(&lodgers, lodger, entry);

    /* Not CLONE_VFORK: a child that is frozen, or short of memory, would stop the agent with it. */
    struct clone_args how = {
        .flags = CLONE_VM | CLONE_CHILD_CLEARTID | CLONE_INTO_CGROUP,
        .child_tid = (uintptr_t)&lodger->present,
        .exit_signal = SIGCHLD,
        .stack = (uintptr_t)lodger->stack,
        .stack_size = sizeof lodger->stack,
        .cgroup = (uint64_t)plan.cgroup,
    };
    long result = clone_and_run(&how, plan.run, plan.luggage);
    if (result > 0)
        return (pid_t)result;

    lodger->present = false;
    lodgers_tidy();
    errno = (int)-result;
    if (errno == EAGAIN || errno == ENOMEM)
        return error_set(error, ERROR_BUSY,
                         "the sandbox has no room for another process; end some");
    return error_system(error, "cannot fork");
}

void lodgers_tidy(void) {
    for (struct lodger *each = LIST_FIRST(&lodgers), *next; each; each = next) {
        next = LIST_NEXT(each, entry);
        if (each->present)
            continue;
        LIST_REMOVE(each, entry);
        each->plan.release(each->plan.luggage);
        free(each);
    }
}
