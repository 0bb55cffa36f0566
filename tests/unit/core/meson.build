core_tests = {
  'bytes': base,
  'checksum': blob,
  'demand': model,
  'files': base,
  'group_commit': store,
  'idle': model,
  'lifecycle': model,
  'lifetime': model,
  'model': model,
  'store': store,
  'store_work': store,
  'wire': wire,
}

foreach name, dependency : core_tests
  test(
    name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      include_directories: include_directories('..'),
      dependencies: [cmocka, dependency],
    ),
    suite: 'core',
  )
endforeach
