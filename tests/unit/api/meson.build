foreach name : ['frames', 'idle_json', 'page', 'parse', 'routes']
  test(
    'api_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [cmocka, api]),
  )
endforeach
