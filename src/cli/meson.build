# All but main(), so that the unit tests can link it.
cli_uses = [api, control, node, store, model, oci, http_client, monitor, tar]
cli_support = declare_dependency(
  link_with: static_library(
    'cli_support',
    files(run_command(sh, '-c', 'find * -name \\*.c ! -path main.c | sort', check: true).stdout().split()),
    dependencies: cli_uses,
  ),
  dependencies: cli_uses,
)

cli_sources = files('main.c')
cli_dependencies = [cli_support]
