cmocka = dependency('cmocka')

subdir('agent')
subdir('api')
subdir('cli')
subdir('core')
subdir('http')
subdir('runtime')
subdir('policy')
