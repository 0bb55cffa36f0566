agent_sources = files(run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR"; find . -name "*.c"  | cut -c3- | sort', check: true).stdout().split())

# What a builder's tool needs too, to read an image's users and its /etc/hosts.
agent_image_sources = files('account.c', 'hosts.c', 'image_file.c')
