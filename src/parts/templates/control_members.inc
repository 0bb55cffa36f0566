
    struct build_queue *builds; /* has a lock of its own */
