foreach name, dependency : {'pool_limit': control, 'pool_parse': api, 'pool_plan': control}
  test(
    name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      include_directories: include_directories('..'),
      dependencies: [cmocka, dependency],
    ),
    suite: 'pools',
  )
endforeach
