foreach name : ['passing_routes', 'session']
  test(
    'sessions_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [cmocka, api]),
  )
endforeach
