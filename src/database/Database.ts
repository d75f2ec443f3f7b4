/** The private database service. Stores are written once against it; an engine supplies connecting and locking. */
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as References from "effect/References"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import { isSqlError, type SqlError } from "effect/sql/SqlError"
import { ApprovalStoreUnavailable, type StoreReason } from "../core/ApprovalError.ts"
import { nowInSeconds, unixSeconds } from "../core/internal/time.ts"
import { type Rows, type Sql, sql } from "./sql.ts"

/** A failed statement or a malformed row. Each becomes `ApprovalStoreUnavailable` on its way out. */
type RawFault = SqlError | Schema.SchemaError
export type Fault = RawFault | ApprovalStoreUnavailable
type Contained<E> = Exclude<E, RawFault> | ApprovalStoreUnavailable

/** Runs statements in order, in one round trip, and gives the rows of each. */
export type RunAll<E = Fault> = (statements: ReadonlyArray<Sql>) => Effect.Effect<ReadonlyArray<Rows>, E>

export interface Transaction {
  readonly run: (statement: Sql) => Effect.Effect<Rows, Fault>
  readonly runAll: RunAll
  /** Sends these in the same round trip as the commit. */
  readonly atCommit: (statements: ReadonlyArray<Sql>) => void
  /** The caller's time in Unix seconds. Read it after taking a lock, or honest callers look like a clock rollback. */
  readonly now: () => number
}

/** Each is empty where a transaction locks the whole database. */
export interface Locks {
  /** Ends a SELECT that locks its rows. */
  readonly forUpdate: Sql
  /** Like `forUpdate`, but passes over rows that others have locked. */
  readonly forUpdateSkipLocked: Sql
  /** A transaction that takes `exclusive` overlaps none that takes `shared`. */
  readonly shared: ReadonlyArray<Sql>
  readonly exclusive: ReadonlyArray<Sql>
}

export const WHOLE_DATABASE: Locks = { forUpdate: sql``, forUpdateSkipLocked: sql``, shared: [], exclusive: [] }

export interface Traits {
  readonly locks: Locks
  /** How many transactions can usefully run at once. */
  readonly concurrency: number
  readonly clockToleranceSeconds: number
  /** In Unix seconds, or `-Infinity` for a database that is older than this record. */
  readonly createdAt: number
}

/** Provided by `SqliteDatabase.layer` or `PostgresDatabase.layer`. Its members are not for applications. */
export class Database extends Context.Service<
  Database,
  Traits & {
    /** Succeeds only once the commit is durable. Any failure rolls everything back. */
    readonly transaction: <A, E>(body: (tx: Transaction) => Effect.Effect<A, E>) => Effect.Effect<A, Contained<E>>
    /** A whole transaction in one round trip. */
    readonly write: RunAll<ApprovalStoreUnavailable>
    /** Holds up no other reader. Each statement may see a later state than the one before. */
    readonly read: RunAll<ApprovalStoreUnavailable>
    /** The engine's own check of every table and index. */
    readonly checkIntegrity: Effect.Effect<void, ApprovalStoreUnavailable>
  }
>()("effect-approvals/Database") {}

export type Classify = (error: SqlError) => StoreReason["_tag"]

/** `last` gives the statements that go with the commit. */
export type Transact = <A, E>(
  body: (runAll: RunAll) => Effect.Effect<A, E>,
  last: () => ReadonlyArray<Sql>
) => Effect.Effect<A, E | Fault>

export interface Engine extends Traits {
  readonly transact: Transact
  readonly write: RunAll
  readonly read: RunAll
  readonly checkIntegrity: Effect.Effect<void, Fault>
}

export const runOne = <E>(runAll: RunAll<E>, statement: Sql): Effect.Effect<Rows, E> =>
  Effect.map(runAll([statement]), ([rows = []]) => rows)

export const unavailable = (reason: StoreReason["_tag"]): ApprovalStoreUnavailable =>
  new ApprovalStoreUnavailable({ reason: { _tag: reason } })

// With none of the caller's services, the driver cannot join the caller's transaction, wait on a TestClock, or
// record spans that name the host.
const isolated = Context.make(References.TracerEnabled, false)

const isOurs = <E>(error: E): error is Exclude<E, RawFault> => !isSqlError(error) && !Schema.isSchemaError(error)

/** Runs driver code apart from the caller, and lets no driver error out, since those hold paths and values. */
const contained = <A, E>(effect: Effect.Effect<A, E>, classify: Classify): Effect.Effect<A, Contained<E>> =>
  Effect.catchCause(Effect.setContext(effect, isolated), (cause): Effect.Effect<never, Contained<E>> => {
    const failure = cause.reasons.find(Cause.isFailReason)
    if (failure !== undefined && isOurs(failure.error)) return Effect.fail(failure.error)
    const fault = Cause.squash(cause)
    return unavailable(isSqlError(fault) ? classify(fault) : Schema.isSchemaError(fault) ? "Corrupt" : "Unknown")
  })

const make = (engine: Engine, classify: Classify): Effect.Effect<Database["Service"], never, Scope.Scope> => {
  const { clockToleranceSeconds, concurrency, createdAt, locks } = engine
  let isOpen = true
  const whileOpen = <A, E>(run: () => Effect.Effect<A, E>): Effect.Effect<A, Contained<E>> =>
    Effect.suspend(() => (isOpen ? contained(Effect.suspend(run), classify) : unavailable("Closed")))

  const service = Database.of({
    locks,
    concurrency,
    clockToleranceSeconds,
    createdAt,
    transaction: (body) =>
      Effect.clockWith((clock) => {
        let last: Array<Sql> = []
        const begin = (runAll: RunAll) => {
          last = []
          return body({
            runAll,
            run: (statement) => runOne(runAll, statement),
            atCommit: (statements) => void last.push(...statements),
            now: () => unixSeconds(clock)
          })
        }
        return whileOpen(() => engine.transact(begin, () => last))
      }),
    write: (statements) => whileOpen(() => engine.write(statements)),
    read: (statements) => whileOpen(() => engine.read(statements)),
    checkIntegrity: whileOpen(() => engine.checkIntegrity)
  })
  return Effect.acquireRelease(Effect.succeed(service), () => Effect.sync(() => (isOpen = false)))
}

/** `open` gets the time by the Layer's `Clock`, which it cannot read itself. */
export const layer = <E>(
  open: (now: number) => Effect.Effect<Engine, E, Scope.Scope>,
  classify: Classify
): Layer.Layer<Database, Contained<E>> =>
  Layer.effect(
    Database,
    Effect.gen(function* () {
      const engine = yield* contained(Scope.provide(open(yield* nowInSeconds), yield* Effect.scope), classify)
      return yield* make(engine, classify)
    })
  )

const PASSING: ReadonlyArray<StoreReason["_tag"]> = ["Locked", "Timeout", "Unreachable", "Standby", "Unknown"]

/** Whether trying again may help. After such a failure, a write may or may not have been committed. */
export const isOutage = (error: unknown): error is ApprovalStoreUnavailable =>
  error instanceof ApprovalStoreUnavailable && PASSING.includes(error.reason._tag)
