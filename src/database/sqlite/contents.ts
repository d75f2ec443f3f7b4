/** What a SQLite file of ours holds: writing it, and recognising it. */
import * as Effect from "effect/Effect"
import { randomHex } from "../../core/internal/crypto.ts"
import { type Fault, unavailable } from "../Database.ts"
import { createStatements, isKnownVersion, SCHEMA_VERSION, upgrade } from "../migrations/migrate.ts"
import type { Dialect } from "../migrations/Step.ts"
import type { Connection } from "./connection.ts"

// "EfAp" in ASCII.
const APPLICATION_ID = 0x45664170

const DIALECT: Dialect = {
  asciiText: "TEXT",
  integer: "INTEGER",
  bytes: "BLOB",
  serial: "INTEGER PRIMARY KEY AUTOINCREMENT",
  keyed: " STRICT, WITHOUT ROWID",
  numbered: " STRICT"
}

export const createTables = ({ execute, within }: Connection): Effect.Effect<unknown, Fault> =>
  within(
    "EXCLUSIVE",
    Effect.forEach(
      [
        ...createStatements(DIALECT),
        // A random id shows when another of our databases has been copied over this one.
        "CREATE TABLE approval_instance (id TEXT NOT NULL) STRICT",
        `INSERT INTO approval_instance VALUES ('${randomHex()}')`,
        `PRAGMA application_id = ${APPLICATION_ID}`,
        `PRAGMA user_version = ${SCHEMA_VERSION}`
      ],
      execute
    )
  )

export interface Header {
  readonly id: unknown
  /** The database's size by its own account. */
  readonly bytes: unknown
  readonly version: number
}

/** The header is read under the lock, so of several processes that race, only the first finds work to do. */
export const upgradeTables = ({ execute, runAll }: Connection, { version }: Header): Effect.Effect<unknown, Fault> =>
  Effect.andThen(upgrade(runAll, DIALECT, version), execute(`PRAGMA user_version = ${SCHEMA_VERSION}`))

// A trigger could undo a claim as it is made.
const HEADER = `
  SELECT id, page_count * page_size AS bytes, journal_mode, user_version,
    application_id = ${APPLICATION_ID} AND NOT EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger') AS is_ours
  FROM approval_instance, pragma_page_count, pragma_page_size, pragma_journal_mode,
    pragma_application_id, pragma_user_version`

/** Cheap enough for every transaction. */
export const readHeader = ({ execute }: Connection): Effect.Effect<Header, Fault> =>
  Effect.flatMap(execute(HEADER), ([row]) => {
    if (row?.is_ours !== 1 || !isKnownVersion(row.user_version)) return unavailable("UnsupportedSchema")
    if (row.journal_mode === "wal") return unavailable("Insecure")
    return Effect.succeed({ id: row.id, bytes: row.bytes, version: row.user_version })
  })

/** Checks one table and its indexes, or else the whole file. */
export const checkIntegrity = Effect.fnUntraced(function* (
  { execute }: Connection,
  table?: string
): Effect.fn.Return<void, Fault> {
  // The check jumps between each table and its indexes, and other processes cannot write until it ends.
  yield* execute("PRAGMA cache_size = -262144")
  const [verdict] = yield* execute(`PRAGMA integrity_check(${table ?? 1})`)
  if (verdict?.integrity_check !== "ok") return yield* unavailable("Corrupt")
})

// In these a lost row would let something be used again. A request's rows are checked whenever it is read.
const REPLAY_TABLES = ["approval_nonces", "approval_nonce_purges", "approval_token_tombstones"]

export const checkAtOpen = Effect.fnUntraced(function* (
  connection: Connection,
  { version }: Header
): Effect.fn.Return<void, Fault> {
  const stored = new Set((yield* connection.execute("SELECT sql FROM sqlite_schema")).map((row) => row.sql))
  const isComplete = createStatements(DIALECT, version).every((text) => !text.startsWith("CREATE") || stored.has(text))
  if (!isComplete) return yield* unavailable("UnsupportedSchema")
  for (const table of REPLAY_TABLES) yield* checkIntegrity(connection, table)
})
