// Gives a test an empty place for a database, on each engine, and raw SQL access to it.
import { PgClient } from "@effect/sql-pg"
import { SqliteClient } from "@effect/sql-sqlite-node"
import { it } from "@effect/vitest"
import { Effect, Logger, Redacted } from "effect"
import { SqlClient } from "effect/sql"
import { randomBytes } from "node:crypto"
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { describe, inject, onTestFinished } from "vitest"

export const postgresUrl = inject("postgresUrl")

const pooledUrl = inject("pooledUrl")

export const tempFolder = () => {
  const folder = mkdtempSync(join(tmpdir(), "approvals-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

/** A client of the test's own, apart from the library's. */
export const rawClient = ({ path, schema, url }) =>
  url === undefined
    ? SqliteClient.layer({ filename: path, disableWAL: true })
    : PgClient.layer({
        url: Redacted.make(url === pooledUrl ? postgresUrl : url),
        startupParameters: { search_path: `"${schema}"`, default_transaction_isolation: "read committed" }
      })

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
  describe.skipIf(pooledUrl === undefined)(`${name} through PgBouncer`, () =>
    define(() => ({ ...postgresPlace(), url: pooledUrl }))
  )
}

/** Every byte or value in a database, as text. */
export const storedText = Effect.fnUntraced(function* (place) {
  if (place.url === undefined) {
    return readdirSync(dirname(place.path)).map((file) => readFileSync(join(dirname(place.path), file), "latin1"))
  }
  const tables = yield* rawSql(place, `SELECT tablename FROM pg_tables WHERE schemaname = '${place.schema}'`)
  const rows = yield* Effect.forEach(tables, ({ tablename }) => rawSql(place, `SELECT * FROM ${tablename}`))
  return rows
    .flat()
    .flatMap((row) =>
      Object.values(row).map((value) =>
        value instanceof Uint8Array ? Buffer.from(value).toString("latin1") : String(value)
      )
    )
})

/** Like `onEachEngine`, with a `test` that runs a generator under `layerAt(place, options)` on the `TestClock`. */
export const testOnEachEngine = (name, layerAt, define) =>
  onEachEngine(name, (newPlace) =>
    define((title, body, options) =>
      it.effect(title, () => {
        const place = newPlace()
        return Effect.provide(Effect.scoped(Effect.gen(() => body(place))), [layerAt(place, options), Logger.layer([])])
      })
    )
  )
