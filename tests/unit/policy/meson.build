foreach name : ['credential_rules', 'decision', 'destinations', 'policy_json', 'profiles']
  test(
    name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      include_directories: include_directories('..'),
      dependencies: [cmocka, model],
    ),
    suite: 'policy',
  )
endforeach
