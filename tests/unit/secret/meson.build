secret_tests = {
  'audit': control,
  'authority': secret,
  'credential': secret,
  'key': secret,
  'vault': [http, secret],
}

foreach name, dependency : secret_tests
  test(
    name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      include_directories: include_directories('..'),
      dependencies: [cmocka, dependency],
    ),
    suite: 'secret',
  )
endforeach
