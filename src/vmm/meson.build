jail_sources = files(
  'filter.c',
  'jail/guest_sockets.c',
  'jail/main.c',
  'jail/plan.c',
  'jail/root.c',
  'jail/ruleset.c',
  'jail/system_calls.c',
  'jail/tap.c',
)
qemu_shim_sources = files('qemu_shim.c', 'qemu_thrift.c')

configure_file(
  output: 'layout.h',
  configuration: {'HELPERS_FROM_PROGRAM': '"@0@"'.format(helpers_from_program)},
)

# The part that runs in the keeper.
monitor = declare_dependency(
  link_with: static_library(
    'monitor',
    files('filter.c', 'firecracker_monitor.c', 'lease.c', 'monitor.c', 'qemu_monitor.c'),
    dependencies: [wire, libseccomp, llhttp],
  ),
  dependencies: [wire, libseccomp],
)

vmm = declare_dependency(
  link_with: static_library(
    'vmm',
    files(
      'architecture.c',
      'cgroup.c',
      'counters.c',
      'cpu.c',
      'firecracker.c',
      'guest_memory.c',
      'helpers.c',
      'host.c',
      'jail.c',
      'jail/plan.c',
      'launch.c',
      'lease.c',
      'page_set.c',
      'pages.c',
      'prefetch.c',
      'process.c',
      'program.c',
      'qemu.c',
      'qemu_layer.c',
      'runtime.c',
      'vm.c',
      'vm_gateway.c',
      'vm_record.c',
    ),
    dependencies: model,
  ),
  dependencies: model,
)
