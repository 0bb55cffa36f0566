foreach name, helpers : {'client': [], 'websocket': ['../http/peer.c']}
  test(
    'http_' + name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      helpers,
      dependencies: [cmocka, http, http_client],
    ),
  )
endforeach
