foreach name : ['client_url', 'excerpt', 'names', 'series', 'settings', 'sse_parser', 'table', 'usage', 'user_json', 'verbs']
  test(
    'cli_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [cmocka, cli_support]),
  )
endforeach
