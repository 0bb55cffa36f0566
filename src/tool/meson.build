tool_sources = tar_sources + files(run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR"; find . -name "*.c" | cut -c3- | sort', check: true).stdout().split())

# Named one by one: pkg-config would add all that libarchive can use, of which tar needs only these.
# Nettle hashes images' layers.
tool_libraries = []
foreach name : ['archive', 'z', 'zstd', 'lzma', 'bz2', 'nettle']
  tool_libraries += compiler.find_library(name, static: true)
endforeach
