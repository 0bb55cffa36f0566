foreach name, dependency : {'placement': model, 'fencing': store, 'recovery': control}
  test(
    'cluster-' + name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      include_directories: include_directories('..'),
      dependencies: [cmocka, dependency],
    ),
    suite: 'cluster',
  )
endforeach
