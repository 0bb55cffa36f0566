oci = declare_dependency()
