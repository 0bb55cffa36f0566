foreach name : ['client_url', 'settings', 'sse_parser']
  test(
    'cli_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [cmocka, cli_support]),
  )
endforeach
