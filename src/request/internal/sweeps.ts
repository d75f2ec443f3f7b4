/** Work on many entries: listing, expiring and pruning. Long jobs go in short transactions. */
import * as Effect from "effect/Effect"
import { type ApprovalStoreUnavailable, RequestState } from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import type { Database, Fault, Transaction } from "../../database/Database.ts"
import { type Status, statusOf } from "./counting.ts"
import { readEntry, type StoredEntry, updateEntry } from "./rows.ts"
import { expire } from "./transitions.ts"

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

const saveExpired = (tx: Transaction, entry: StoredEntry, now: number): Effect.Effect<unknown, Fault> =>
  updateEntry(tx, expire(entry, now))

/** Hands `handle` the entries in these states that are past their expiry, until none are left. Gives their number. */
const sweep = Effect.fnUntraced(function* (
  database: Database["Service"],
  states: ReadonlyArray<RequestState>,
  handle: (tx: Transaction, entry: StoredEntry, now: number) => Effect.Effect<unknown, Fault>
): Effect.fn.Return<number, ApprovalStoreUnavailable> {
  const batch = database.transaction(
    Effect.fnUntraced(function* (tx) {
      const now = tx.now()
      const rows = yield* tx.sql`
        SELECT * FROM approval_requests WHERE ${tx.sql.in("state", states)} AND expires_at <= ${now}
        LIMIT ${BATCH} ${tx.forUpdateSkipLocked}`
      for (const row of rows) yield* handle(tx, yield* readEntry(row), now)
      return rows.length
    })
  )
  for (let total = 0; ; yield* Effect.yieldNow) {
    const count = yield* batch
    total += count
    if (count < BATCH) return total
  }
})

const expireOverdue = (database: Database["Service"]): Effect.Effect<number, ApprovalStoreUnavailable> =>
  sweep(database, ["pending", "approved"], saveExpired)

export const list = Effect.fnUntraced(function* (
  database: Database["Service"],
  { actionClass, cursor = "0", limit = 50, state }: ListOptions
): Effect.fn.Return<Page, ApprovalStoreUnavailable> {
  yield* expireOverdue(database)
  const rows = yield* database.transaction(({ sql }) => {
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

const remove = Effect.fnUntraced(function* ({ sql }: Transaction, entry: StoredEntry) {
  if (entry.hasKey) yield* sql`INSERT INTO approval_key_tombstones VALUES (${entry.idempotencyKey})`
  yield* sql`DELETE FROM approval_requests WHERE id = ${entry.request.id}`
})

export const prune = (database: Database["Service"]): Effect.Effect<number, ApprovalStoreUnavailable> =>
  Effect.andThen(
    expireOverdue(database),
    sweep(database, ["denied", "cancelled", "expired", "succeeded", "failed"], remove)
  )
