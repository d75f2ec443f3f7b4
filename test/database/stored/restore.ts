import { Effect } from "effect"
import { readFileSync, writeFileSync } from "node:fs"
import { rawSql, sqlitePlace } from "../../support/engines.ts"

export const stored = (name) => readFileSync(new URL(`./${name}`, import.meta.url))

/** PostgreSQL gets its own saved tables, filled with the rows of the saved SQLite file. */
export const restore = Effect.fnUntraced(function* (version, place) {
  const file = place.url === undefined ? place : sqlitePlace()
  writeFileSync(file.path, stored(`${version}.sqlite`), { mode: 0o600 })
  if (place === file) return

  const statements = String(stored(`${version.split("-")[0]}.postgres.sql`))
    .split(";\n")
    .filter(Boolean)
  for (const statement of [`CREATE SCHEMA ${place.schema}`, ...statements]) yield* rawSql(place, statement)
  const tables = yield* rawSql(
    file,
    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('approval_instance', 'sqlite_sequence')"
  )
  for (const { name } of tables) {
    yield* rawSql(place, `DELETE FROM ${name}`)
    for (const { position: _, ...row } of yield* rawSql(file, `SELECT * FROM ${name}`)) {
      yield* rawSql(
        place,
        `INSERT INTO ${name} (${Object.keys(row)}) VALUES (${Object.values(row).map((value) => (value === null ? "NULL" : value instanceof Uint8Array ? `'\\x${Buffer.from(value).toString("hex")}'` : `'${value}'`))})`
      )
    }
  }
})
