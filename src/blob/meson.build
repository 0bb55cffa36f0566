blob = declare_dependency(
  link_with: static_library('blob', 'blob.c', dependencies: base),
  dependencies: base,
)
