import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Row } from "effect/sql/SqlConnection"
import {
  ApprovalClockRollback,
  ApprovalNonceStoreUnavailable,
  type ApprovalStoreUnavailable
} from "../../core/ApprovalError.ts"
import { operation } from "../../core/internal/telemetry.ts"
import type { Database, Fault, Transaction } from "../../database/Database.ts"
import { IntegerColumn } from "../../database/tables.ts"
import { batched } from "./batching.ts"
import { type Claim, type ClaimError, type ClaimWindow, toClaim } from "./claim.ts"
import { afterPurge, afterReset, mayHavePurged, PurgeHistory } from "./PurgeHistory.ts"

interface Pending extends ClaimWindow {
  /** In base64. */
  readonly digest: string
}

const decodeHistory = Schema.decodeUnknownEffect(
  Schema.Tuple([Schema.Struct({ history: Schema.fromJsonString(PurgeHistory) })])
)
const decodeExpiries = Schema.decodeUnknownEffect(Schema.Array(Schema.Struct({ expires_at: IntegerColumn })))

// The history changes only at a purge, and is read for every batch.
let lastRead: { readonly text: unknown; readonly history: PurgeHistory } | undefined

const readHistory = (rows: ReadonlyArray<Row>): Effect.Effect<PurgeHistory, Fault> => {
  const text = rows[0]?.history
  if (lastRead !== undefined && lastRead.text === text) return Effect.succeed(lastRead.history)
  return Effect.map(decodeHistory(rows), ([{ history }]) => (lastRead = { text, history }).history)
}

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

  const history = yield* readHistory(locked)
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

/** Its statements need not be atomic together, which saves PostgreSQL two round trips. */
const insert = Effect.fnUntraced(function* ({ sql }: Transaction, batch: ReadonlyArray<Pending>) {
  // The first of several claims on one digest is the one that is tried.
  const tried = new Map(batch.toReversed().map((claim) => [claim.digest, claim]))
  // Sorted, so that overlapping batches cannot deadlock. Base64 and integers need no escaping.
  const members = Array.from(tried.values(), (claim) => `"${claim.digest}":${claim.expiresAt}`).sort()
  // As one JSON object, so that one prepared statement serves every batch. SQLite's parser needs the WHERE.
  const inserted = yield* sql`
    INSERT INTO approval_nonces
    SELECT key, CAST(CAST(value AS TEXT) AS BIGINT) FROM json_each(${`{${members.join(",")}}`}) WHERE true
    ON CONFLICT (digest) DO NOTHING RETURNING digest`
  const winners = new Set(inserted.map((row) => tried.get(String(row.digest))))

  // Read after the insert, which waits for any purge of the same row: so a purge that made room is seen here.
  const history = yield* readHistory(yield* sql`SELECT history FROM approval_nonce_purges`)
  for (const claim of winners) {
    if (claim === undefined || !mayHavePurged(history, claim.expiresAt)) continue
    yield* sql`DELETE FROM approval_nonces WHERE digest = ${claim.digest} AND expires_at = ${claim.expiresAt}`
  }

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
    return yield* database.statements((tx) => insert(tx, batch))
  })

  const enqueue = batched<Pending, boolean, ClaimError>(database.concurrency, (batch) =>
    Effect.mapError(commit(batch), ({ reason }) => new ApprovalNonceStoreUnavailable({ reason }))
  )
  return toClaim((digestBytes, { expiresAt, now }) =>
    claiming.tracedLeaf(enqueue({ digest: btoa(digestBytes), expiresAt, now }))
  )
}

export const resetWatermark = (database: Database["Service"]): Effect.Effect<void, ApprovalStoreUnavailable> =>
  database.transaction(
    Effect.fnUntraced(function* (tx) {
      const history = yield* readHistory(yield* tx.sql`SELECT history FROM approval_nonce_purges ${tx.forUpdate}`)
      yield* saveHistory(tx, afterReset(history))
    })
  )
