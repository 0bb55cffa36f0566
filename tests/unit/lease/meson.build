test('lease', executable('test_lease', 'test_lease.c', dependencies: [cmocka, vmm]))
