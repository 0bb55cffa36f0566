foreach name : ['accounts', 'rate_limits']
  test(
    name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      include_directories: include_directories('..'),
      dependencies: [cmocka, api, libpq],
    ),
    suite: 'accounts',
  )
endforeach
