/** Opening a SQLite connection, and waiting for its lock. */
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import * as Reactivity from "effect/reactivity/Reactivity"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import * as Statement from "effect/sql/Statement"
import type { StoreReason } from "../../core/ApprovalError.ts"
import { type Classify, type Engine, type Fault, type RunAll, WHOLE_DATABASE } from "../Database.ts"
import type { Rows } from "../sql.ts"

/** An exclusive transaction meets any lock before its body, and never at its commit. A deferred one only reads. */
export type Mode = "EXCLUSIVE" | "DEFERRED"

export type Within<Failure> = <A, E>(mode: Mode, body: Effect.Effect<A, E>) => Effect.Effect<A, E | Failure>

export interface Connection {
  readonly execute: (statement: string) => Effect.Effect<Rows, SqlError>
  readonly runAll: RunAll<SqlError>
  readonly within: Within<SqlError>
}

const compiler = Statement.makeCompilerSqlite()

/** SQLite's own wait for a lock would block the event loop, so it is off, and `makeTurns` waits instead. */
export const connect = Effect.fnUntraced(function* (
  filename: string
): Effect.fn.Return<Connection, SqlError, Scope.Scope> {
  const client = yield* Effect.provide(
    SqliteClient.make({ filename, disableWAL: true, busyTimeout: 0 }),
    Reactivity.layer
  )
  const connection = yield* client.reserve
  const execute: Connection["execute"] = (statement) => connection.execute(statement, [], undefined)
  // SQLite may have rolled back already. If it has not and cannot, every later BEGIN fails, which denies.
  const rollback = Effect.ignore(execute("ROLLBACK"))
  const commit = Effect.onError(Effect.asVoid(execute("COMMIT")), () => rollback)
  return {
    execute,
    runAll: (statements) =>
      Effect.forEach(statements, (statement) => connection.execute(...compiler.compile(statement, false), undefined)),
    within: (mode, body) =>
      Effect.acquireUseRelease(
        execute(`BEGIN ${mode}`),
        () => body,
        (_, exit) => (Exit.isSuccess(exit) ? commit : rollback)
      )
  }
})

const isLocked = (error: unknown): boolean => isSqlError(error) && error.reason._tag === "LockTimeoutError"

const polling = Schedule.jittered(Schedule.spaced("2 millis"))

/**
 * Callers in one process take turns, and only the one whose turn it is polls for another process's lock. Its time
 * limit runs from when it asked or from this process's last success, so that a queue fails together, not one by one.
 */
export const makeTurns = (lockMillis: number): (<A, E>(attempt: Effect.Effect<A, E>) => Effect.Effect<A, E>) => {
  const turn = Semaphore.makeUnsafe(1)
  let lastSuccess = 0
  return (attempt) =>
    Effect.suspend(() => {
      const askedAt = performance.now()
      const mayWait = (error: unknown) =>
        isLocked(error) && performance.now() < Math.max(askedAt, lastSuccess) + lockMillis
      const patient = Effect.catchIf(attempt, mayWait, () =>
        Effect.retry(attempt, { schedule: polling, while: mayWait })
      )
      return turn.withPermit(Effect.map(patient, (result) => ((lastSuccess = performance.now()), result)))
    })
}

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
  19: "Corrupt",
  26: "Corrupt",
  1032: "Replaced"
}

export const classify: Classify = ({ reason: { cause } }) => {
  const code = Predicate.hasProperty(cause, "errcode") ? Number(cause.errcode) : 0
  return REASON_BY_CODE[code] ?? REASON_BY_CODE[code & 0xff] ?? "Unknown"
}

export const operations = (
  { runAll }: Connection,
  within: Within<Fault>
): Omit<Engine, "createdAt" | "checkIntegrity"> => ({
  transact: (body, last) =>
    within(
      "EXCLUSIVE",
      Effect.tap(
        Effect.suspend(() => body(runAll)),
        () => runAll(last())
      )
    ),
  write: (statements) => within("EXCLUSIVE", runAll(statements)),
  read: (statements) => within("DEFERRED", runAll(statements)),
  locks: WHOLE_DATABASE,
  concurrency: 1,
  clockToleranceSeconds: 0
})
