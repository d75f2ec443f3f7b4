import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ApprovalClockRollback,
  ApprovalNonceStoreUnavailable,
  type ApprovalStoreUnavailable
} from "../../core/ApprovalError.ts"
import { operation } from "../../core/internal/telemetry.ts"
import type { Database, Fault, Transaction } from "../../database/Database.ts"
import { IntegerColumn } from "../../database/tables.ts"
import { batched } from "./batching.ts"
import { type Claim, type ClaimError, type ClaimWindow, HEX_OFFSET, validated } from "./claim.ts"
import { afterPurge, afterReset, mayHavePurged, PurgeHistory } from "./PurgeHistory.ts"

interface Pending extends ClaimWindow {
  readonly hex: string
}

const decodeHistory = Schema.decodeUnknownEffect(
  Schema.Tuple([Schema.Struct({ history: Schema.fromJsonString(PurgeHistory) })])
)
const decodeExpiries = Schema.decodeUnknownEffect(Schema.Array(Schema.Struct({ expires_at: IntegerColumn })))
const decodeDigests = Schema.decodeUnknownEffect(Schema.Array(Schema.Struct({ digest: Schema.Uint8Array })))

const saveHistory = ({ sql }: Transaction, history: PurgeHistory): Effect.Effect<unknown, Fault> =>
  sql`UPDATE approval_nonce_purges SET history = ${JSON.stringify(history)}`

/** Removes up to `limit` expired claims, and records that in the same transaction. Says whether more may remain. */
const purge = Effect.fnUntraced(function* (tx: Transaction, now: number, limit: number) {
  const { sql } = tx
  const earliest = yield* sql`SELECT 1 FROM approval_nonces WHERE expires_at <= ${now} ORDER BY expires_at LIMIT 1`
  if (earliest.length === 0) return false
  const locked = yield* sql`SELECT history FROM approval_nonce_purges ${tx.forUpdateSkipLocked}`
  // Another process is purging.
  if (locked.length === 0) return false

  const [{ history }] = yield* decodeHistory(locked)
  const purged = yield* decodeExpiries(
    yield* sql`
      DELETE FROM approval_nonces WHERE digest IN
        (SELECT digest FROM approval_nonces WHERE expires_at <= ${now} ORDER BY expires_at LIMIT ${limit})
      RETURNING expires_at`
  )
  if (purged.length > 0) {
    const expiries = purged.map((row) => row.expires_at)
    yield* saveHistory(tx, afterPurge(history, expiries))
  }
  return purged.length === limit
})

const toBytes = (claim: Pending): Uint8Array => Buffer.from(claim.hex, "hex")

const insert = Effect.fnUntraced(function* ({ sql }: Transaction, batch: ReadonlyArray<Pending>) {
  // The first of several claims on one digest is the one that is tried.
  const firsts = new Map(batch.toReversed().map((claim) => [claim.hex, claim]))
  // One order for every batch, so that overlapping batches cannot deadlock.
  const tried = [...firsts.values()].sort((a, b) => (a.hex < b.hex ? -1 : 1))
  const rows = sql.csv(tried.map((claim) => sql`(${toBytes(claim)}, ${BigInt(claim.expiresAt)})`))
  const inserted = yield* decodeDigests(
    yield* sql`INSERT INTO approval_nonces VALUES ${rows} ON CONFLICT (digest) DO NOTHING RETURNING digest`
  )
  const winners = new Set(inserted.map(({ digest }) => firsts.get(Buffer.from(digest).toString("hex"))))

  // Read after the insert, which waits for any purge of the same row: so a purge that made room is seen here.
  const [{ history }] = yield* decodeHistory(yield* sql`SELECT history FROM approval_nonce_purges`)
  const refused = tried.filter((claim) => winners.has(claim) && mayHavePurged(history, claim.expiresAt))
  if (refused.length > 0) yield* sql`DELETE FROM approval_nonces WHERE ${sql.in("digest", refused.map(toBytes))}`

  return (claim: Pending): Effect.Effect<boolean, ClaimError> =>
    mayHavePurged(history, claim.expiresAt) ? new ApprovalClockRollback() : Effect.succeed(winners.has(claim))
})

const claiming = operation("NonceStore.claim")

export const makeSqlClaim = (database: Database["Service"]): Claim => {
  let purgedAt: number | undefined

  const commit = Effect.fnUntraced(function* (batch: ReadonlyArray<Pending>) {
    const now = Math.min(...batch.map((claim) => claim.now))
    // Once a second, or at every batch while there is a backlog. A purge outpaces its batch, so the table levels off.
    if (now !== purgedAt) {
      purgedAt = now
      if (yield* database.transaction((tx) => purge(tx, now, 128 + batch.length))) purgedAt = undefined
    }
    return yield* database.transaction((tx) => insert(tx, batch))
  })

  const enqueue = batched<Pending, boolean, ClaimError>(database.concurrency, (batch) =>
    Effect.mapError(commit(batch), ({ reason }) => new ApprovalNonceStoreUnavailable({ reason }))
  )
  return validated((nonceDigest, window) => claiming.traced(enqueue({ ...window, hex: nonceDigest.slice(HEX_OFFSET) })))
}

export const resetWatermark = (database: Database["Service"]): Effect.Effect<void, ApprovalStoreUnavailable> =>
  database.transaction(
    Effect.fnUntraced(function* (tx) {
      const [{ history }] = yield* decodeHistory(
        yield* tx.sql`SELECT history FROM approval_nonce_purges ${tx.forUpdate}`
      )
      yield* saveHistory(tx, afterReset(history))
    })
  )
