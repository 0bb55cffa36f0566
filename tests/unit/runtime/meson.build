# Berth looks for its helpers beside the running program, so the tests have copies beside them.
helper_programs = [
  executable(
    'stand_in',
    'stand_in.c',
    include_directories: includes,
    dependencies: threads,
    override_options: ['b_sanitize=none'],
  ),
]
foreach program : [gateway_program, jail_program, keeper_program, qemu_shim]
  helper_programs += custom_target(
    input: program,
    output: '@PLAINNAME@',
    command: ['cp', '--force', '@INPUT@', '@OUTPUT@'],
    build_by_default: true,
  )
endforeach

foreach name, helpers : {
  'fence': ['stage.c'],
  'fence_jailed': ['rig.c'],
  'firecracker': ['rig.c'],
  'keeper': ['stage.c'],
  'monitors': [],
  'pages': ['rig.c'],
  'pool': ['rig.c'],
  'prepared': ['rig.c'],
  'shim': ['rig.c'],
  'versions': [],
}
  test(
    'runtime_' + name,
    executable(
      'test_runtime_' + name,
      'test_@0@.c'.format(name),
      helpers,
      dependencies: [cmocka, monitor, vmm],
    ),
    depends: helper_programs,
    timeout: 300,
  )
endforeach
