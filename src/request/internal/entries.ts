/** Reading, changing and adding one entry. Each call is one transaction. */
import * as Effect from "effect/Effect"
import type { Fragment } from "effect/sql/Statement"
import {
  ApprovalRequestKeyConflict,
  ApprovalRequestPruned,
  type ApprovalStoreUnavailable,
  ApprovalUnknownRequest
} from "../../core/ApprovalError.ts"
import { nowInSeconds } from "../../core/internal/time.ts"
import type { Database, Transaction } from "../../database/Database.ts"
import type { ApprovalRequest } from "../ApprovalRequest.ts"
import type { Entry } from "./Entry.ts"
import { insertEntry, readEntry, updateEntry } from "./rows.ts"
import { expire, type Step } from "./transitions.ts"

export type FindError = ApprovalUnknownRequest | ApprovalStoreUnavailable

const select = Effect.fnUntraced(function* ({ sql }: Transaction, id: string, lock: Fragment) {
  const [row] = yield* sql`SELECT * FROM approval_requests WHERE id = ${id} ${lock}`
  return row === undefined ? yield* new ApprovalUnknownRequest() : yield* readEntry(row)
})

/** Applies a step to the locked entry. A refusal is raised only after the step's changes are committed. */
export const change = <E>(
  database: Database["Service"],
  id: string,
  step: (entry: Entry, now: number) => Step<E>
): Effect.Effect<Entry, E | FindError> =>
  database
    .transaction(
      Effect.fnUntraced(function* (tx) {
        const stored: Entry = yield* select(tx, id, tx.forUpdate)
        const now = tx.now()
        const next = step(expire(stored, now), now)
        if (next.entry !== stored) yield* updateEntry(tx, next.entry)
        return next
      })
    )
    .pipe(
      Effect.flatMap(({ entry, refusal }) => (refusal === undefined ? Effect.succeed(entry) : Effect.fail(refusal)))
    )

/** Takes a lock only if there is an expiry to save. */
export const find = Effect.fnUntraced(function* (
  database: Database["Service"],
  id: string
): Effect.fn.Return<Entry, FindError> {
  const stored: Entry = yield* database.statements((tx) => select(tx, id, tx.sql.literal("")))
  const isCurrent = expire(stored, yield* nowInSeconds) === stored
  return isCurrent ? stored : yield* change<never>(database, id, (entry) => ({ entry }))
})

export type AddError = ApprovalRequestKeyConflict | ApprovalRequestPruned | ApprovalStoreUnavailable

const isSameProposal = (a: ApprovalRequest, b: ApprovalRequest): boolean =>
  a.actionDigest === b.actionDigest && a.requester === b.requester && a.requesterRole === b.requesterRole

/** Gives the entry, or the one that its key opened before. */
export const add = (database: Database["Service"], entry: Entry): Effect.Effect<Entry, AddError> =>
  database.transaction(
    Effect.fnUntraced(function* (tx) {
      const { idempotencyKey, request } = entry
      if (yield* insertEntry(tx, entry)) {
        // Read after the insert, which waits for any prune of the same key: so a prune that made room is seen here.
        const tombstones =
          yield* tx.sql`SELECT 1 FROM approval_key_tombstones WHERE idempotency_key = ${idempotencyKey}`
        return tombstones.length > 0 ? yield* new ApprovalRequestPruned() : entry
      }
      const [row] = yield* tx.sql`SELECT * FROM approval_requests WHERE idempotency_key = ${idempotencyKey}`
      if (row === undefined) return yield* new ApprovalRequestPruned()
      const earlier = yield* readEntry(row)
      return entry.hasKey && isSameProposal(earlier.request, request)
        ? earlier
        : yield* new ApprovalRequestKeyConflict()
    })
  )
