node = declare_dependency(
  link_with: static_library(
    'node',
    files(
      'base_make.c',
      'bases.c',
      'disk.c',
      'end.c',
      'guest.c',
      'home.c',
      'images.c',
      'machine.c',
      'node.c',
      'recipe.c',
      'residents.c',
      'start.c',
      'survey.c',
      'suspend.c',
      'vmms.c',
    ),
    dependencies: [blob, vmm],
  ),
  dependencies: [blob, vmm],
)
