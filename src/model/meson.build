model = declare_dependency(
  link_with: static_library(
    'model',
    files(
      'command.c',
      'duration.c',
      'environment.c',
      'id.c',
      'idle.c',
      'idle_json.c',
      'lifecycle.c',
      'metadata.c',
      'operation.c',
      'resources.c',
      'sandbox.c',
      'snapshot.c',
      'template.c',
      'token.c',
    ),
    dependencies: wire,
  ),
  dependencies: wire,
)
