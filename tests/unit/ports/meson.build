foreach name, helpers : {
  'client': ['../http/peer.c', 'tls_front.c'],
  'response_parser': [],
  'websocket': ['../http/peer.c', 'tls_front.c'],
}
  test(
    'http_' + name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      helpers,
      dependencies: [cmocka, http, http_client, dependency('libssl')],
    ),
  )
endforeach

test('exposure', executable('test_exposure', 'test_exposure.c', dependencies: [cmocka, model]))
