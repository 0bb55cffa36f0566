cmocka = dependency('cmocka')

subdir('agent')
subdir('api')
subdir('core')
subdir('http')
