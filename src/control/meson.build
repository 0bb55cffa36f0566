control = declare_dependency(
  link_with: static_library(
    'control',
    files(
      'access.c',
      'attachment.c',
      'changes.c',
      'commands.c',
      'control.c',
      'diff_merge.c',
      'execute.c',
      'processes.c',
      'queue.c',
      'receipts.c',
      'sandboxes.c',
      'settle.c',
      'stats.c',
    ),
    dependencies: [node, store],
  ),
  dependencies: [node, store],
)
