/** Creating and recognising our tables in a PostgreSQL schema. */
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import { type Fault, unavailable } from "../Database.ts"
import { createStatements, SCHEMA_VERSION } from "../tables.ts"

export const tableStatements: ReadonlyArray<string> = [
  ...createStatements({
    asciiText: 'text COLLATE "C"',
    integer: "bigint",
    serial: "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    keyed: "",
    numbered: ""
  }),
  "CREATE TABLE approval_schema (version integer PRIMARY KEY)",
  `INSERT INTO approval_schema VALUES (${SCHEMA_VERSION})`
]

const TABLES = tableStatements.flatMap((statement) => /^CREATE TABLE (\w+)/.exec(statement)?.[1] ?? [])

/** Run in a transaction, on a connection whose search path is the schema. */
export const ensureTables = Effect.fnUntraced(function* (
  sql: SqlClient,
  schema: string,
  create: boolean
): Effect.fn.Return<void, Fault> {
  // `IF NOT EXISTS` is not safe against a concurrent creation, so processes that start together take turns.
  yield* sql`SELECT 1 FROM pg_advisory_xact_lock(hashtextextended(${`effect-approvals/${schema}`}, 0))`
  const found = yield* sql`SELECT 1 FROM pg_tables WHERE schemaname = ${schema} AND ${sql.in("tablename", TABLES)}`

  if (found.length === 0) {
    if (!create) return yield* unavailable("Missing")
    // Even with `IF NOT EXISTS`, creating a schema needs a privilege that its owner may lack.
    const schemas = yield* sql`SELECT 1 FROM pg_namespace WHERE nspname = ${schema}`
    if (schemas.length === 0) yield* sql`CREATE SCHEMA ${sql(schema)}`
    for (const statement of tableStatements) yield* sql.unsafe(statement)
    return
  }
  if (found.length < TABLES.length) return yield* unavailable("UnsupportedSchema")
  // A schema that the role may not use is silently left out of the search path.
  const usable = yield* sql`SELECT 1 WHERE has_schema_privilege(${schema}::text, 'USAGE')`
  if (usable.length === 0) return yield* unavailable("AccessDenied")
  const versions = yield* sql`SELECT version FROM approval_schema`
  if (versions.length !== 1 || versions[0]?.version !== SCHEMA_VERSION) return yield* unavailable("UnsupportedSchema")
})
