wire_sources = files(run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR"; find . -name "*.c" ! -name call.c ! -name stream.c | cut -c3- | sort', check: true).stdout().split())

wire = declare_dependency(
  link_with: static_library('wire', files(run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR"; find . -name "*.c"  | cut -c3- | sort', check: true).stdout().split()), dependencies: base),
  dependencies: base,
)
