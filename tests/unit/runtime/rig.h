/* One VM at a time on the real Firecracker runtime, jail and keeper, with stand_in.c as its VMM. */
#pragma once

#include "checks.h"
#include "vmm/vm.h"

extern struct rig {
    struct host host;
    struct vmm vmm;
    struct vm_plan plan; /* a test may change these three */
    char *path;
    struct vm *vm;
} rig;

/* For cmocka: around the group, and around each test. */
int rig_open(void **state);
int rig_close(void **state);
int rig_set_up(void **state);
int rig_tear_down(void **state);

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

/* In the test's own folder. It lasts until the test ends. */
const char *rig_path_of(const char *name);

int rig_boot(struct error *error);

/* `name` is a folder of the test's own. Saving pauses the VM first. */
int rig_save(const char *name, struct error *error);
int rig_restore(const char *name, struct error *error);

/* Boots, saves and flattens a VM into "base", which becomes the plan's base. */
void rig_make_base(void);

/* Both fail the test if a process, the VM's folder or a cgroup remains. */
void rig_end_vm(void);
void rig_expect_nothing_left(void);

/* Replaces the stand-in's order. */
void rig_order(const char *order);

/* What the stand-in has noted since the last call of either, or of rig_end_vm(). `expected` has '
 * for ". */
char *rig_take_journal(void);
void rig_expect_journal(const char *expected);
void rig_expect_in_journal(const char *expected);
