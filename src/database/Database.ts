/** The private database service. Stores are written once against it; an engine supplies connecting and locking. */
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as References from "effect/References"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import type { SqlClient } from "effect/sql/SqlClient"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import type { Fragment } from "effect/sql/Statement"
import { ApprovalStoreUnavailable, type StoreReason } from "../core/ApprovalError.ts"
import { unixSeconds } from "../core/internal/time.ts"

/** A failed statement or a malformed row. Each becomes `ApprovalStoreUnavailable` on its way out. */
type RawFault = SqlError | Schema.SchemaError
export type Fault = RawFault | ApprovalStoreUnavailable
type Sealed<E> = Exclude<E, RawFault> | ApprovalStoreUnavailable

export interface Transaction {
  readonly sql: SqlClient
  /** Ends a SELECT that locks its rows. Empty where a transaction locks the whole database. */
  readonly forUpdate: Fragment
  /** Like `forUpdate`, but passes over rows that others have locked. */
  readonly forUpdateSkipLocked: Fragment
  /** The caller's time in Unix seconds. Read it after taking a lock, or honest callers look like a clock rollback. */
  readonly now: () => number
}

type Run = <A, E>(body: (tx: Transaction) => Effect.Effect<A, E>) => Effect.Effect<A, Sealed<E>>

/** Provided by `SqliteDatabase.layer` or `PostgresDatabase.layer`. Its members are not for applications. */
export class Database extends Context.Service<
  Database,
  {
    /** Succeeds only once the commit is durable. Any failure rolls everything back. */
    readonly transaction: Run
    /** Like `transaction`, but each statement may commit by itself. */
    readonly statements: Run
    /** How many transactions can usefully run at once. */
    readonly concurrency: number
    readonly clockToleranceSeconds: number
  }
>()("effect-approvals/Database") {}

export type Classify = (error: SqlError) => StoreReason["_tag"]

export interface Engine {
  readonly sql: SqlClient
  readonly locksRows: boolean
  readonly concurrency: number
  readonly clockToleranceSeconds: number
  readonly transact: <A, E>(body: Effect.Effect<A, E>) => Effect.Effect<A, E | Fault>
  readonly runStatements: Engine["transact"]
}

export const unavailable = (reason: StoreReason["_tag"]): ApprovalStoreUnavailable =>
  new ApprovalStoreUnavailable({ reason: { _tag: reason } })

// With none of the caller's services, the driver cannot join the caller's transaction, wait on a TestClock, or
// record spans that name the host.
const isolated = Context.make(References.TracerEnabled, false)

const isOurs = <E>(error: E): error is Exclude<E, RawFault> => !isSqlError(error) && !Schema.isSchemaError(error)

/** Runs driver code apart from the caller, and lets no driver error out, since those hold paths and values. */
const sealed = <A, E>(effect: Effect.Effect<A, E>, classify: Classify): Effect.Effect<A, Sealed<E>> =>
  Effect.catchCause(Effect.setContext(effect, isolated), (cause): Effect.Effect<never, Sealed<E>> => {
    const failure = cause.reasons.find(Cause.isFailReason)
    if (failure !== undefined && isOurs(failure.error)) return Effect.fail(failure.error)
    const fault = Cause.squash(cause)
    return unavailable(isSqlError(fault) ? classify(fault) : Schema.isSchemaError(fault) ? "Corrupt" : "Unknown")
  })

const make = (engine: Engine, classify: Classify): Effect.Effect<Database["Service"], never, Scope.Scope> => {
  const { clockToleranceSeconds, concurrency, locksRows, sql } = engine
  const forUpdate = sql.literal(locksRows ? "FOR UPDATE" : "")
  const forUpdateSkipLocked = sql.literal(locksRows ? "FOR UPDATE SKIP LOCKED" : "")
  let isOpen = true

  const runner =
    (wrap: Engine["transact"]): Run =>
    (body) =>
      Effect.clockWith((clock) => {
        if (!isOpen) return unavailable("Closed")
        const tx: Transaction = { sql, forUpdate, forUpdateSkipLocked, now: () => unixSeconds(clock) }
        return sealed(wrap(Effect.suspend(() => body(tx))), classify)
      })

  const service = Database.of({
    concurrency,
    clockToleranceSeconds,
    transaction: runner(engine.transact),
    statements: runner(engine.runStatements)
  })
  return Effect.acquireRelease(Effect.succeed(service), () => Effect.sync(() => (isOpen = false)))
}

export const layer = <E>(
  open: Effect.Effect<Engine, E, Scope.Scope>,
  classify: Classify
): Layer.Layer<Database, Sealed<E>> =>
  Layer.effect(
    Database,
    Effect.gen(function* () {
      const engine = yield* sealed(Scope.provide(open, yield* Effect.scope), classify)
      return yield* make(engine, classify)
    })
  )
