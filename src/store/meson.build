store = declare_dependency(
  link_with: static_library(
    'store',
    files(run_command(sh, '-c', 'find * -name \\*.c ! -path main.c | sort', check: true).stdout().split()),
    dependencies: [model, sqlite, libpq],
  ),
  dependencies: [model, sqlite, libpq],
)
