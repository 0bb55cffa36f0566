control = declare_dependency(
  link_with: static_library(
    'control',
    files(run_command(sh, '-c', 'find * -name \\*.c ! -path main.c | sort', check: true).stdout().split()),
    dependencies: [http_shared, libargon2, node, oci, store],
  ),
  dependencies: [http_shared, libargon2, node, oci, store],
)
