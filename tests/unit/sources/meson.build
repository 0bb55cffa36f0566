foreach name : ['access', 'dockerfile', 'ignore', 'image', 'reference']
  test(
    'sources_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [cmocka, cli_support]),
  )
endforeach
