/* One text of SQL for both databases. It is written for SQLite, and translated for PostgreSQL:
 *
 * - In the schema, INTEGER becomes BIGINT, and INTEGER PRIMARY KEY counts by itself. TEXT sorts by
 *   bytes. These words must be in capitals.
 * - instr() and json_each(), with its columns key, value and type, exist there too.
 * - Parameters are BIGINT or TEXT. rows_integer() also reads a truth value and a sum.
 *
 * The two macros mark a part of a statement, or of a step of the schema, that only one is to see:
 *
 *     "SELECT id FROM operations LIMIT 1" ON_POSTGRES("FOR UPDATE SKIP LOCKED")
 *
 * SQLite checks foreign keys only after the last step, so a step can replace a table. */
#pragma once

#define DIALECT_SQLITE " /*sqlite*/ "
#define DIALECT_SQLITE_END " /*end*/ "
#define DIALECT_POSTGRES " /*postgres "
#define DIALECT_POSTGRES_END " postgres*/ "

#define ON_SQLITE(sql) DIALECT_SQLITE sql DIALECT_SQLITE_END
#define ON_POSTGRES(sql) DIALECT_POSTGRES sql DIALECT_POSTGRES_END
