model = declare_dependency(
  link_with: static_library(
    'model',
    files(run_command(sh, '-c', 'find * -name \\*.c ! -path main.c | sort', check: true).stdout().split()),
    dependencies: wire,
  ),
  dependencies: wire,
)
