/** Transactions on the one connection. `sql.withTransaction` would add a tenth to the time of a lone claim. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Scope from "effect/Scope"
import * as Semaphore from "effect/Semaphore"
import type { SqlClient } from "effect/sql/SqlClient"
import type { Row } from "effect/sql/SqlConnection"
import type { SqlError } from "effect/sql/SqlError"

export type Execute = (statement: string) => Effect.Effect<ReadonlyArray<Row>, SqlError>

export interface Session {
  readonly execute: Execute
  /** Waits until no other transaction of this process is running. */
  readonly inTurn: <A, E>(effect: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /**
   * Call it inside `inTurn`. The client's own statements work only in its body.
   * An exclusive transaction meets any lock before its body, and never at its commit.
   */
  readonly transact: <A, E>(mode: "EXCLUSIVE" | "DEFERRED", body: Effect.Effect<A, E>) => Effect.Effect<A, E | SqlError>
}

export const makeSession = Effect.fnUntraced(function* (
  sql: SqlClient
): Effect.fn.Return<Session, SqlError, Scope.Scope> {
  const connection = yield* sql.reserve
  const turn = yield* Semaphore.make(1)
  const execute: Execute = (statement) => connection.execute(statement, [], undefined)
  // SQLite may have rolled back already. If it has not and cannot, every later BEGIN fails, which denies.
  const rollback = Effect.ignore(execute("ROLLBACK"))
  const commit = Effect.onError(Effect.asVoid(execute("COMMIT")), () => rollback)

  return {
    execute,
    inTurn: (effect) => turn.withPermit(effect),
    transact: (mode, body) =>
      Effect.acquireUseRelease(
        execute(mode === "EXCLUSIVE" ? "BEGIN EXCLUSIVE" : "BEGIN DEFERRED"),
        () => Effect.provideService(body, sql.transactionService, [connection, 0]),
        (_, exit) => (Exit.isSuccess(exit) ? commit : rollback)
      )
  }
})
