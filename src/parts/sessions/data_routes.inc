    {"GET", "/sessions/{session_id}/attach", space_serve_attach, 0, 0},
