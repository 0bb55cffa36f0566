store = declare_dependency(
  link_with: static_library(
    'store',
    files(
      'database.c',
      'expiry.c',
      'keys.c',
      'migrations.c',
      'operations.c',
      'sandboxes.c',
      'sessions.c',
      'templates.c',
    ),
    dependencies: [model, sqlite],
  ),
  dependencies: [model, sqlite],
)
