/** Brings the tables to this release's version. The engine supplies the transaction, and keeps the version. */
import * as Effect from "effect/Effect"
import { type Fault, type RunAll } from "../Database.ts"
import { sql } from "../sql.ts"
import type { Dialect, Step } from "./Step.ts"
import { v1 } from "./v1.ts"
import { v2 } from "./v2.ts"

const STEPS: ReadonlyArray<Step> = [v1, v2]

export const SCHEMA_VERSION = STEPS.length

export const isKnownVersion = (version: unknown): version is number => STEPS.some((_, index) => version === index + 1)

/** The statements that make the tables of `version` from nothing. */
export const createStatements = (dialect: Dialect, version = SCHEMA_VERSION): ReadonlyArray<string> => {
  const steps = STEPS.slice(0, version)
  const dropped = steps.flatMap(({ drop = [] }) => drop)
  return steps
    .flatMap(({ create }) => create(dialect))
    .filter((statement) => !dropped.some((table) => statement.includes(` ${table} (`)))
}

export const tablesOf = (statements: ReadonlyArray<string>): ReadonlyArray<string> =>
  statements.flatMap((statement) => /^CREATE TABLE (\w+)/.exec(statement)?.[1] ?? [])

export const upgrade = Effect.fnUntraced(function* (
  runAll: RunAll,
  dialect: Dialect,
  from: number
): Effect.fn.Return<void, Fault> {
  for (const { copy, create, drop = [] } of STEPS.slice(from)) {
    yield* runAll(create(dialect).map((statement) => sql.literal(statement)))
    if (copy) yield* copy(runAll)
    yield* runAll(drop.map((table) => sql.literal(`DROP TABLE ${table}`)))
  }
})

/** The first Layer to open a database records the time, since nothing can have been claimed in it before. */
export const creationTime = Effect.fnUntraced(function* (
  engine: { readonly read: RunAll; readonly write: RunAll },
  now: number
): Effect.fn.Return<number, Fault> {
  const select = sql`SELECT value FROM approval_settings WHERE name = 'created_at'`
  const record = sql`INSERT INTO approval_settings VALUES ('created_at', ${String(now)}) ON CONFLICT (name) DO NOTHING`
  const row = (yield* engine.read([select]))[0]?.[0] ?? (yield* engine.write([record, select]))[1]?.[0]
  return Number(row?.value)
})
