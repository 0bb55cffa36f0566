foreach name : ['dns', 'hello', 'queues', 'response', 'sniff']
  test(
    'gateway_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [cmocka, gateway]),
  )
endforeach
