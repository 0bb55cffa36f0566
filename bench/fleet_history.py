"""A long history for fleet.py: copies, made by SQL, of the rows that one sandbox's life left."""

from fleet_rig import Postgres

OPERATIONS_PER_LIFE = 2  # a create and a delete
TABLES = ["operations", "operation_events", "receipts", "audit_heads", "audit_entries"]

# An id starts with its time. A copy's has its number there instead, so copies sort as older.
RENUMBERED = "overlay({0} placing lpad(to_hex(copy), 8, '0') from length({0}) - 35)"

# Copies end 4 ms apart, so a million are within the time for which they are kept.
EARLIER = "{0} - 4 * (:copies - copy)"

CHANGES = {
    **dict.fromkeys(["id", "sandbox_id", "operation_id", "answer"], RENUMBERED),
    **dict.fromkeys(["created_at", "started_at", "completed_at", "updated_at"], EARLIER),
    "expires_at": EARLIER,
    "key": "encode(sha256(({0} || copy)::bytea), 'hex')",
}


def copy_table(postgres: Postgres, database: str, table: str) -> str:
    names = postgres.query(
        "SELECT column_name FROM information_schema.columns"
        f" WHERE table_name = '{table}' AND column_name != 'position'",
        database,
    )
    values = ", ".join(CHANGES.get(name, "{0}").format(name) for name in names)
    return (
        f"INSERT INTO {table} ({', '.join(names)}) SELECT {values}"
        f" FROM generate_series(1, :copies) AS copy,"
        f" LATERAL (SELECT * FROM {table}_original WHERE copy > 0 OFFSET 0) AS original;\n"
    )


def multiply_history(postgres: Postgres, database: str, operations: int) -> None:
    """The database has one sandbox's life on record, and no server. The copies' audit trails do
    not verify."""
    copies = -(-operations // OPERATIONS_PER_LIFE) - 1

    # The copies are consistent, so their foreign keys need no check.
    script = f"\\set copies {copies}\nSET session_replication_role = replica;\n"
    for table in TABLES:
        script += f"CREATE TEMPORARY TABLE {table}_original AS TABLE {table};\n"
        script += copy_table(postgres, database, table)
    postgres.query(f"{script}VACUUM ANALYZE {', '.join(TABLES)}; CHECKPOINT;", database)


def describe_history(postgres: Postgres, database: str) -> str:
    counts = postgres.query("".join(f"SELECT count(*) FROM {each};" for each in TABLES), database)
    (size,) = postgres.query(f"SELECT pg_size_pretty(pg_database_size('{database}'))")
    rows = ", ".join(f"{int(n):,} {table}" for n, table in zip(counts, TABLES, strict=True))
    return f"{rows}; {size}"
