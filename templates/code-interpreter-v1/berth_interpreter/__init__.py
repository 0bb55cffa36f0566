"""The server behind E2B's code interpreter SDKs. It runs in the guest, as the template's user.

server.py speaks HTTP, and hands each cell to a context. A context runs one cell at a time in its
kernel, which is a child process: ipykernel, node or bash. in_python/ and in_node/ are what the
first two load.
"""
