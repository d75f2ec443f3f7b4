/** The session settings that the stores rely on, and how PostgreSQL's failures are told apart. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Predicate from "effect/Predicate"
import type { SqlClient } from "effect/sql/SqlClient"
import type { SqlErrorReason } from "effect/sql/SqlError"
import type { ApprovalStoreUnavailable, StoreReason } from "../../core/ApprovalError.ts"
import { type Classify, type Fault, unavailable } from "../Database.ts"

/** Sent when connecting, so they override the server's, the database's and the role's defaults. */
export const sessionSettings = (options: {
  readonly schema: string
  readonly statementMillis: number
  readonly lockMillis: number
}): Readonly<Record<string, string>> => ({
  search_path: `"${options.schema}"`,
  synchronous_commit: "on",
  // The stores read after they lock or insert, and must then see what others have committed meanwhile.
  default_transaction_isolation: "read committed",
  statement_timeout: String(options.statementMillis),
  lock_timeout: String(options.lockMillis),
  // Frees the locks of a client that has frozen or vanished.
  idle_in_transaction_session_timeout: String(options.statementMillis)
})

/** A connection pooler may drop the settings without saying so. */
export const checkSettings = Effect.fnUntraced(function* (
  sql: SqlClient,
  settings: Readonly<Record<string, string>>
): Effect.fn.Return<void, Fault> {
  const rows = yield* sql`SELECT name, setting FROM pg_settings WHERE ${sql.in("name", Object.keys(settings))}`
  if (!rows.every((row) => row.setting === settings[String(row.name)])) return yield* unavailable("Insecure")
})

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
      Effect.timeoutOrElse(Effect.interruptible(Fiber.join(fiber)), {
        duration: millis,
        orElse: () => unavailable("Timeout")
      }),
    (fiber) => Effect.sync(() => fiber.interruptUnsafe())
  )

const REASON_BY_TAG: Partial<Record<SqlErrorReason["_tag"], StoreReason["_tag"]>> = {
  ConnectionError: "Unreachable",
  AuthenticationError: "AccessDenied",
  AuthorizationError: "AccessDenied",
  LockTimeoutError: "Locked",
  DeadlockError: "Locked",
  StatementTimeoutError: "Timeout",
  SqlSyntaxError: "UnsupportedSchema"
}

// From https://www.postgresql.org/docs/current/errcodes-appendix.html, by code or by its first two characters.
const REASON_BY_STATE = new Map<string, StoreReason["_tag"]>([
  ["25006", "AccessDenied"],
  ["25P03", "Timeout"],
  ["3D", "Missing"],
  ["53100", "Full"],
  ["53300", "Unreachable"],
  ["57", "Unreachable"],
  ["XX", "Corrupt"]
])

export const classify: Classify = ({ reason }) => {
  const state = Predicate.hasProperty(reason.cause, "code") ? String(reason.cause.code) : ""
  return REASON_BY_TAG[reason._tag] ?? REASON_BY_STATE.get(state) ?? REASON_BY_STATE.get(state.slice(0, 2)) ?? "Unknown"
}
