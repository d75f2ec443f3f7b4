// Gives a test an empty place for a database, on each engine, and raw SQL access to it.
import { PgClient } from "@effect/sql-pg"
import { SqliteClient } from "@effect/sql-sqlite-node"
import { Effect, Redacted } from "effect"
import { SqlClient } from "effect/sql"
import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { describe, inject, onTestFinished } from "vitest"

export const postgresUrl = inject("postgresUrl")

export const tempFolder = () => {
  const folder = mkdtempSync(join(tmpdir(), "approvals-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

/** A client of the test's own, apart from the library's. */
export const rawClient = ({ path, schema, url }) =>
  url === undefined
    ? SqliteClient.layer({ filename: path, disableWAL: true })
    : PgClient.layer({ url: Redacted.make(url), startupParameters: { search_path: `"${schema}"` } })

export const rawSql = (place, statement) =>
  Effect.provide(
    SqlClient.SqlClient.use((sql) => sql.unsafe(statement)),
    rawClient(place)
  ).pipe(Effect.withTracerEnabled(false))

export const sqlitePlace = () => ({ path: join(tempFolder(), "approvals.db") })

export const postgresPlace = () => {
  const place = { url: postgresUrl, schema: `test_${randomBytes(8).toString("hex")}` }
  onTestFinished(() => Effect.runPromise(rawSql(place, `DROP SCHEMA IF EXISTS ${place.schema} CASCADE`)))
  return place
}

export const onEachEngine = (name, define) => {
  describe(`${name} on SQLite`, () => define(sqlitePlace))
  describe.skipIf(postgresUrl === undefined)(`${name} on PostgreSQL`, () => define(postgresPlace))
}
