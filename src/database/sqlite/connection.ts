/** Opening a SQLite connection, and waiting for its lock. */
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import type { SqlClient } from "effect/sql/SqlClient"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import type { StoreReason } from "../../core/ApprovalError.ts"
import type { Classify, Engine } from "../Database.ts"

/** SQLite's own wait for a lock would block the event loop, so it is off, and `whileLocked` waits instead. */
export const connect = (filename: string): Effect.Effect<SqlClient, SqlError, Scope.Scope> =>
  SqliteClient.make({ filename, disableWAL: true, busyTimeout: 0 }).pipe(Effect.provide(Reactivity.layer))

const isLocked = (error: unknown): boolean => isSqlError(error) && error.reason._tag === "LockTimeoutError"

const polling = Schedule.jittered(Schedule.spaced("2 millis"))

export const whileLocked = <A, E>(effect: Effect.Effect<A, E>, timeoutMillis: number): Effect.Effect<A, E> =>
  Effect.catchIf(effect, isLocked, () => {
    const deadline = performance.now() + timeoutMillis
    return Effect.retry(effect, {
      schedule: polling,
      while: (error) => isLocked(error) && performance.now() < deadline
    })
  })

// From https://sqlite.org/rescode.html. The driver reports most of these as unknown.
const REASON_BY_CODE: Readonly<Record<number, StoreReason["_tag"]>> = {
  1: "UnsupportedSchema",
  3: "AccessDenied",
  5: "Locked",
  6: "Locked",
  8: "AccessDenied",
  11: "Corrupt",
  13: "Full",
  14: "Missing",
  26: "Corrupt",
  1032: "Replaced"
}

export const classify: Classify = ({ reason: { cause } }) => {
  const code = Predicate.hasProperty(cause, "errcode") ? Number(cause.errcode) : 0
  return REASON_BY_CODE[code] ?? REASON_BY_CODE[code & 0xff] ?? "Unknown"
}

export const engine = (sql: SqlClient, transact: Engine["transact"]): Engine => ({
  sql,
  transact,
  runStatements: transact,
  locksRows: false,
  concurrency: 1,
  clockToleranceSeconds: 0
})
