tool_sources = tar_sources + files(
  'build/archives.c',
  'build/copy_in.c',
  'build/copy_out.c',
  'build/disks.c',
  'build/fixtures.c',
  'build/job.c',
  'build/layer.c',
  'build/placing.c',
  'build/root.c',
  'build/run.c',
  'build/upper.c',
  'build/walk.c',
  'change.c',
  'entries.c',
  'gzip.c',
  'host.c',
  'main.c',
  'metadata.c',
  'owners.c',
  'paths.c',
  'privilege.c',
  'read.c',
  'trees.c',
  'volume.c',
  'write.c',
)

# Named one by one: pkg-config would add all that libarchive can use, of which tar needs only these.
# Nettle hashes images' layers.
tool_libraries = []
foreach name : ['archive', 'z', 'zstd', 'lzma', 'bz2', 'nettle']
  tool_libraries += compiler.find_library(name, static: true)
endforeach
