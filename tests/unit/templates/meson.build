foreach name, dependency : {'build_store': store, 'e2b_recipe': api, 'release': model}
  test(
    name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      include_directories: include_directories('..'),
      dependencies: [cmocka, dependency],
    ),
    suite: 'templates',
  )
endforeach
