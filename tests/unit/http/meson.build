foreach name, helpers : {
  'exchange': ['fixture.c', 'peer.c'],
  'multipart': [],
  'range': [],
  'request_parser': [],
  'server': ['fixture.c', 'peer.c'],
  'url': [],
}
  test(
    'http_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), helpers, dependencies: [cmocka, http]),
  )
endforeach
