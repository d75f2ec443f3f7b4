/** What a SQLite file of ours holds: writing it, and recognising it. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import { randomHex } from "../../core/internal/crypto.ts"
import { type Fault, unavailable } from "../Database.ts"
import { createStatements, SCHEMA_VERSION } from "../tables.ts"

// "EfAp" in ASCII.
const APPLICATION_ID = 0x45664170

const statements = [
  ...createStatements({
    bytes: "BLOB",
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

const decodeHeader = Schema.decodeUnknownEffect(
  Schema.Tuple([Schema.Struct({ id: Schema.String, bytes: Schema.Int, is_ours: Schema.Int, is_wal: Schema.Int })])
)

/** The database's random id and its size by its own account. Cheap enough for every transaction. */
export const readHeader = Effect.fnUntraced(function* (
  sql: SqlClient
): Effect.fn.Return<{ readonly id: string; readonly bytes: number }, Fault> {
  // A trigger could undo a claim as it is made.
  const [header] = yield* decodeHeader(
    yield* sql`
      SELECT id, page_count * page_size AS bytes, journal_mode = 'wal' AS is_wal,
        application_id = ${APPLICATION_ID} AND user_version = ${SCHEMA_VERSION}
          AND NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger') AS is_ours
      FROM approval_instance, pragma_page_count, pragma_page_size, pragma_journal_mode,
        pragma_application_id, pragma_user_version`
  )
  if (header.is_ours !== 1) return yield* unavailable("UnsupportedSchema")
  return header.is_wal === 0 ? header : yield* unavailable("Insecure")
})

/** Reads the whole file, so it runs only at open. */
export const checkIntegrity = Effect.fnUntraced(function* (sql: SqlClient): Effect.fn.Return<void, Fault> {
  const stored = new Set((yield* sql`SELECT sql FROM sqlite_schema`).map((row) => row.sql))
  const isComplete = statements.every((statement) => !statement.startsWith("CREATE") || stored.has(statement))
  if (!isComplete) return yield* unavailable("UnsupportedSchema")
  const [verdict] = yield* sql`PRAGMA integrity_check(1)`
  if (verdict?.integrity_check !== "ok") return yield* unavailable("Corrupt")
})
