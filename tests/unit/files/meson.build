test('file-entries', executable('test_file_entries', 'test_entries.c', dependencies: [cmocka, wire]))
