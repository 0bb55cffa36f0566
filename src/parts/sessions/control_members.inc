    LIST_HEAD(, session_hold) holds;
    LIST_HEAD(, input_turn) input_turns;
