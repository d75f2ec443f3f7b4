/** What a SQLite file of ours holds: writing it, and recognising it. */
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import type { Row } from "effect/sql/SqlConnection"
import type { SqlError } from "effect/sql/SqlError"
import { randomHex } from "../../core/internal/crypto.ts"
import { type Fault, unavailable } from "../Database.ts"
import { createStatements, SCHEMA_VERSION } from "../tables.ts"
import type { Execute } from "./session.ts"

// "EfAp" in ASCII.
const APPLICATION_ID = 0x45664170

const statements = [
  ...createStatements({
    asciiText: "TEXT",
    integer: "INTEGER",
    serial: "INTEGER PRIMARY KEY AUTOINCREMENT",
    keyed: " STRICT, WITHOUT ROWID",
    numbered: " STRICT"
  }),
  // A random id shows when another of our databases has been copied over this one.
  "CREATE TABLE approval_instance (id TEXT NOT NULL) STRICT",
  `PRAGMA application_id = ${APPLICATION_ID}`,
  `PRAGMA user_version = ${SCHEMA_VERSION}`
]

export const createTables = (sql: SqlClient): Effect.Effect<void, SqlError> =>
  sql.withTransaction(
    Effect.gen(function* () {
      for (const statement of statements) yield* sql.unsafe(statement)
      yield* sql`INSERT INTO approval_instance VALUES (${randomHex()})`
    })
  )

// A trigger could undo a claim as it is made.
const HEADER = `
  SELECT id, page_count * page_size AS bytes, journal_mode,
    application_id = ${APPLICATION_ID} AND user_version = ${SCHEMA_VERSION}
      AND NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger') AS is_ours
  FROM approval_instance, pragma_page_count, pragma_page_size, pragma_journal_mode,
    pragma_application_id, pragma_user_version`

/** The database's random `id`, and its size in `bytes` by its own account. Cheap enough for every transaction. */
export const readHeader = (execute: Execute): Effect.Effect<Row, Fault> =>
  Effect.flatMap(execute(HEADER), ([header]) => {
    if (header?.is_ours !== 1) return unavailable("UnsupportedSchema")
    return header.journal_mode === "wal" ? unavailable("Insecure") : Effect.succeed(header)
  })

/** Reads the whole file, so it runs only at open. */
export const checkIntegrity = Effect.fnUntraced(function* (execute: Execute): Effect.fn.Return<void, Fault> {
  const stored = new Set((yield* execute("SELECT sql FROM sqlite_schema")).map((row) => row.sql))
  const isComplete = statements.every((statement) => !statement.startsWith("CREATE") || stored.has(statement))
  if (!isComplete) return yield* unavailable("UnsupportedSchema")
  // The check jumps between each table and its indexes, and other processes cannot write until it ends.
  yield* execute("PRAGMA cache_size = -262144")
  const [verdict] = yield* execute("PRAGMA integrity_check(1)")
  if (verdict?.integrity_check !== "ok") return yield* unavailable("Corrupt")
})
