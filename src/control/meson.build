control = declare_dependency(
  link_with: static_library(
    'control',
    files(run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR"; find . -name "*.c"  | cut -c3- | sort', check: true).stdout().split()),
    dependencies: [http_shared, node, oci, store],
  ),
  dependencies: [http_shared, node, oci, store],
)
