foreach name : ['request_parser', 'url']
  test('http_' + name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [cmocka, http]))
endforeach

foreach name : ['exchange', 'server']
  test(
    'http_' + name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      'fixture.c',
      'peer.c',
      dependencies: [cmocka, http],
    ),
  )
endforeach
