libarchive = dependency('libarchive')
cli_support = declare_dependency(
  link_with: static_library('cli_support', files(run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR"; find . -name "*.c" ! -name main.c | cut -c3- | sort', check: true).stdout().split()), dependencies: [api, control, node, store, model, oci, http_client, libarchive, tar]),
  dependencies: [api, control, node, store, model, oci, http_client, libarchive, tar],
)

cli_sources = files('main.c')
cli_dependencies = [cli_support]
