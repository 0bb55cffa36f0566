# Apart from the verbs, so that the unit tests can link it.
cli_support = declare_dependency(
  link_with: static_library(
    'cli_support',
    files(
      'discovery.c',
      'endpoints.c',
      'places.c',
      'remote.c',
      'remote_command.c',
      'remote_sandbox.c',
      'setting_table.c',
      'settings.c',
      'signals.c',
    ),
    dependencies: [model, http_client],
  ),
  dependencies: [model, http_client],
)

cli_sources = files('doctor.c', 'main.c', 'run.c', 'serve.c')
cli_dependencies = [cli_support, api, control, node, store]
