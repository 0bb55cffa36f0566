store = declare_dependency(
  link_with: static_library(
    'store',
    files(
      'changes.c',
      'columns.c',
      'database.c',
      'events.c',
      'expiry.c',
      'keys.c',
      'migrations.c',
      'operations.c',
      'policies.c',
      'reserve.c',
      'sandboxes.c',
      'sessions.c',
      'snapshots.c',
      'templates.c',
      'timers.c',
    ),
    dependencies: [model, sqlite],
  ),
  dependencies: [model, sqlite],
)
