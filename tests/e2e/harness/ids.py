"""The shape of the API's ids."""

UUID7 = "[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"


def unknown_id(prefix):
    """Well formed, but from before any server ran."""
    return f"{prefix}_00000000-0000-7000-8000-000000000000"
