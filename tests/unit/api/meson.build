foreach name : ['e2b_network', 'frames', 'idle_json', 'page', 'parse', 'routes']
  test(
    'api_' + name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      include_directories: include_directories('..'),
      dependencies: [cmocka, api],
    ),
  )
endforeach
