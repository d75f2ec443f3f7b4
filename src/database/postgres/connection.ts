/** Transactions that hold no session state, so that any pooler may carry them. */
import * as PgClient from "@effect/sql-pg/PgClient"
import type { PgConnection } from "@effect/sql-pg/PgConnection"
import type { PgPool } from "@effect/sql-pg/PgPool"
import * as Effect from "effect/Effect"
import { isSqlError } from "effect/sql/SqlError"
import { ApprovalStoreUnavailable } from "../../core/ApprovalError.ts"
import { type Engine, type Fault, type RunAll, unavailable } from "../Database.ts"
import { type Sql, sql } from "../sql.ts"
import { classify } from "./failures.ts"

const MAX_TIMER_MILLIS = 2 ** 31 - 1

/**
 * The server's own time limits do nothing if it has frozen or the network is down, and the driver cannot abandon a
 * COMMIT. So the work runs in a fiber that the caller can leave behind.
 */
export const withDeadline = <A, E>(
  effect: Effect.Effect<A, E>,
  millis: number
): Effect.Effect<A, E | ApprovalStoreUnavailable> =>
  Effect.acquireUseRelease(
    Effect.forkDetach(effect, { startImmediately: true }),
    (fiber) =>
      Effect.callback<A, E | ApprovalStoreUnavailable>((resume) => {
        const timer = millis > MAX_TIMER_MILLIS ? undefined : setTimeout(() => resume(unavailable("Timeout")), millis)
        fiber.addObserver((exit) => (clearTimeout(timer), resume(exit)))
        return Effect.sync(() => clearTimeout(timer))
      }),
    (fiber) => Effect.sync(() => fiber.interruptUnsafe())
  )

export interface Limits {
  readonly schema: string
  readonly maxConnections: number
  readonly connectMillis: number
  /** 0 is no limit. */
  readonly statementMillis: number
  readonly lockMillis: number
}

const compiler = PgClient.makeCompiler()
const compile = (statement: Sql) => {
  const [text, params] = compiler.compile(statement, false)
  return { sql: text, params }
}

const COMMIT = compile(sql`COMMIT`)

/** These override the defaults of the server, the database and the role, for one transaction. */
const opening = ({ lockMillis, schema, statementMillis }: Limits) =>
  [
    // The stores read after they lock or insert, and must then see what others have committed meanwhile.
    sql`BEGIN ISOLATION LEVEL READ COMMITTED`,
    // The limit on idling frees the locks of a client that has frozen or vanished.
    // It gives a row only on a standby, and `<>` evaluates both sides. The schema's name and the limits have been checked.
    sql`${sql.literal(`SELECT 1 WHERE pg_is_in_recovery() <> (set_config('search_path', '"${schema}"', true)
      || set_config('synchronous_commit', 'on', true) || set_config('lock_timeout', '${lockMillis}', true)
      || set_config('statement_timeout', '${statementMillis}', true)
      || set_config('idle_in_transaction_session_timeout', '${statementMillis}', true) IS NULL)`)}`
  ].map(compile)

const isStandby = (error: unknown): boolean =>
  (isSqlError(error) ? classify(error) : error instanceof ApprovalStoreUnavailable && error.reason._tag) === "Standby"

export const operations = (pool: PgPool, limits: Limits): Pick<Engine, "transact" | "write" | "read"> => {
  const begin = opening(limits)
  const deadline = limits.statementMillis === 0 ? Infinity : limits.connectMillis + limits.statementMillis

  /** The first round trip also begins the transaction, and the last also commits it. */
  const sender = (connection: PgConnection) => {
    let first = begin
    return (statements: ReadonlyArray<Sql>, isLast: boolean): ReturnType<RunAll> =>
      Effect.suspend(() => {
        const before = first
        first = []
        const sent = connection.batch([...before, ...statements.map(compile), ...(isLast ? [COMMIT] : [])])
        // Cancelling a commit that waits for a standby would report a success that a failover can lose.
        return Effect.flatMap(isLast ? Effect.uninterruptible(sent) : sent, (results) => {
          if (before.length > 0 && results[1]?.rows.length !== 0) return unavailable("Standby")
          return Effect.succeed(results.slice(before.length, before.length + statements.length).map(({ rows }) => rows))
        })
      })
  }

  const onConnection = <A, E>(use: (send: ReturnType<typeof sender>) => Effect.Effect<A, E>) => {
    const attempt = pool.use((connection) =>
      use(sender(connection)).pipe(
        // A standby's connections are healthy, so the pool would keep them for ever.
        Effect.tapError((error) => (isStandby(error) ? pool.invalidate(connection) : Effect.void)),
        Effect.onError(() => Effect.catch(connection.query("ROLLBACK", [], false), () => pool.invalidate(connection)))
      )
    )
    // Nothing was written there, and once the pool's old connections are gone, a new one may reach the primary.
    const retried = Effect.catchIf(attempt, isStandby, () =>
      Effect.retry(attempt, { while: isStandby, times: limits.maxConnections })
    )
    return withDeadline(retried, deadline)
  }

  const write: RunAll = (statements) => onConnection((send) => send(statements, true))
  return {
    write,
    read: write,
    transact: <A, E>(body: (runAll: RunAll) => Effect.Effect<A, E>, last: () => ReadonlyArray<Sql>) =>
      onConnection<A, E | Fault>((send) =>
        Effect.tap(
          body((statements) => send(statements, false)),
          () => send(last(), true)
        )
      )
  }
}
