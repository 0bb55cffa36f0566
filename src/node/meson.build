node = declare_dependency(
  link_with: static_library(
    'node',
    files(run_command(sh, '-c', 'find * -name \\*.c ! -path main.c | sort', check: true).stdout().split()),
    dependencies: [blob, gateway_protocol, secret, vmm],
  ),
  dependencies: [blob, gateway_protocol, secret, vmm],
)
