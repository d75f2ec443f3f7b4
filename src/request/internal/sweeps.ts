/** Work on many entries: listing, expiring and pruning. A sweep decodes no row, so a damaged one cannot stop it. */
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import type { Fragment } from "effect/sql/Statement"
import { type ApprovalStoreUnavailable, RequestState } from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import type { Database, Fault } from "../../database/Database.ts"
import { type Status, statusOf } from "./counting.ts"
import { readEntry } from "./rows.ts"

const BATCH = 100

export interface ListOptions {
  readonly state?: RequestState | undefined
  readonly actionClass?: string | undefined
  /** From the previous page. */
  readonly cursor?: string | undefined
  /** 1 to 1,000, by default 50. */
  readonly limit?: number | undefined
}

export interface Page {
  /** Oldest first. */
  readonly items: ReadonlyArray<Status>
  /** For the next page, or `undefined` on the last. */
  readonly cursor: string | undefined
}

const stateFormat = Format.oneOf("invalid_state", RequestState.literals)
const cursorFormat = Format.text("invalid_cursor", "[1-9][0-9]{0,14}")
const limitFormat = Format.integer("invalid_limit", 1, 1000)

/** Call inside `Argument.run`. */
export const readListOptions = (options: ListOptions): ListOptions => ({
  state: Argument.optional(stateFormat, options.state, "state"),
  actionClass: Argument.optional(Format.actionClass, options.actionClass, "action_class"),
  cursor: Argument.optional(cursorFormat, options.cursor, "cursor"),
  limit: Argument.optional(limitFormat, options.limit, "limit")
})

/** Hands `handle` batches of the requests in these states that are past their expiry. Gives their number. */
const sweep = Effect.fnUntraced(function* (
  database: Database["Service"],
  states: ReadonlyArray<RequestState>,
  handle: (sql: SqlClient, inBatch: Fragment) => Effect.Effect<unknown, Fault>
): Effect.fn.Return<number, ApprovalStoreUnavailable> {
  const batch = database.transaction(
    Effect.fnUntraced(function* ({ forUpdateSkipLocked, now, sql }) {
      const rows = yield* sql`
        SELECT id FROM approval_requests WHERE ${sql.in("state", states)} AND expires_at <= ${now()}
        LIMIT ${BATCH} ${forUpdateSkipLocked}`
      const ids = rows.map((row) => row.id)
      if (ids.length > 0) yield* handle(sql, sql.in("id", ids))
      return ids.length
    })
  )
  for (let total = 0; ; yield* Effect.yieldNow) {
    const count = yield* batch
    total += count
    if (count < BATCH) return total
  }
})

const expireOverdue = (database: Database["Service"]): Effect.Effect<number, ApprovalStoreUnavailable> =>
  sweep(
    database,
    ["pending", "approved"],
    (sql, inBatch) => sql`UPDATE approval_requests SET state = 'expired' WHERE ${inBatch}`
  )

export const list = Effect.fnUntraced(function* (
  database: Database["Service"],
  { actionClass, cursor = "0", limit = 50, state }: ListOptions
): Effect.fn.Return<Page, ApprovalStoreUnavailable> {
  yield* expireOverdue(database)
  const rows = yield* database.statements(({ sql }) => {
    const conditions = [
      sql`position > ${Number(cursor)}`,
      ...(state === undefined ? [] : [sql`state = ${state}`]),
      ...(actionClass === undefined ? [] : [sql`action_class = ${actionClass}`])
    ]
    return sql`SELECT * FROM approval_requests WHERE ${sql.and(conditions)} ORDER BY position LIMIT ${limit + 1}`
  })
  const entries = yield* Effect.forEach(rows.slice(0, limit), readEntry)
  return { items: entries.map(statusOf), cursor: rows.length > limit ? String(entries.at(-1)?.position) : undefined }
})

const remove = (sql: SqlClient, inBatch: Fragment): Effect.Effect<unknown, Fault> =>
  Effect.andThen(
    sql`INSERT INTO approval_key_tombstones SELECT idempotency_key FROM approval_requests WHERE has_key = 1 AND ${inBatch}`,
    sql`DELETE FROM approval_requests WHERE ${inBatch}`
  )

export const prune = (database: Database["Service"]): Effect.Effect<number, ApprovalStoreUnavailable> =>
  Effect.andThen(
    expireOverdue(database),
    sweep(database, ["denied", "cancelled", "expired", "succeeded", "failed"], remove)
  )
