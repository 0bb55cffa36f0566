blob = declare_dependency(
  link_with: static_library(
    'blob',
    files(run_command(sh, '-c', 'find * -name \\*.c ! -path main.c | sort', check: true).stdout().split()),
    dependencies: [store, libcrypto, libcurl, libxxhash, libzstd],
  ),
  dependencies: store,
)
