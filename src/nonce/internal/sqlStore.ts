import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  ApprovalClockRollback,
  ApprovalNonceStoreUnavailable,
  type ApprovalStoreUnavailable
} from "../../core/ApprovalError.ts"
import { operation } from "../../core/internal/telemetry.ts"
import { type Database, type Fault, type Locks, type Transaction, unavailable } from "../../database/Database.ts"
import { batched } from "../../database/batching.ts"
import { IntegerColumn, type Rows, type Sql, sql, strictly } from "../../database/sql.ts"
import { type Claim, type ClaimError, type ClaimWindow, toClaim } from "./claim.ts"
import { afterPurge, afterReset, mayHavePurged, PurgeHistory } from "./PurgeHistory.ts"

interface Pending extends ClaimWindow {
  /** In base64. */
  readonly digest: string
}

const decodeHistory = Schema.decodeUnknownEffect(Schema.fromJsonString(PurgeHistory), strictly)
const decodeExpiries = Schema.decodeUnknownEffect(Schema.Array(Schema.Struct({ expires_at: IntegerColumn })))

const selectHistory = sql`SELECT history FROM approval_nonce_purges`
const saveHistory = (history: PurgeHistory): Sql =>
  sql`UPDATE approval_nonce_purges SET history = ${JSON.stringify(history)}`

/** Removes up to `limit` expired claims, and records that in the same transaction. Says whether more may remain. */
const purge = Effect.fnUntraced(function* (
  tx: Transaction,
  locks: Locks,
  now: number,
  limit: number
): Effect.fn.Return<boolean, Fault> {
  const expired = sql`SELECT digest FROM approval_nonces WHERE expires_at <= ${now} ORDER BY expires_at`
  const [locked] = yield* tx.run(sql`${selectHistory} WHERE EXISTS (${expired}) ${locks.forUpdateSkipLocked}`)
  // Nothing has expired, or another process is purging.
  if (locked === undefined) return false

  const history = yield* decodeHistory(locked.history)
  const purged = yield* decodeExpiries(
    yield* tx.run(sql`DELETE FROM approval_nonces WHERE digest IN (${expired} LIMIT ${limit}) RETURNING expires_at`)
  )
  if (purged.length > 0)
    tx.atCommit([
      saveHistory(
        afterPurge(
          history,
          purged.map((row) => row.expires_at)
        )
      )
    ])
  return purged.length === limit
})

const insert = (claims: Iterable<Pending>): Sql => {
  // Sorted, so that overlapping batches cannot deadlock. Base64 and integers need no escaping.
  const members = Array.from(claims, (claim) => `"${claim.digest}":${claim.expiresAt}`).sort()
  // As one JSON object, so that one statement serves every batch. SQLite's parser needs the WHERE.
  return sql`
    INSERT INTO approval_nonces
    SELECT key, CAST(CAST(value AS TEXT) AS BIGINT) FROM json_each(${`{${members.join(",")}}`}) WHERE true
    ON CONFLICT (digest) DO NOTHING RETURNING digest`
}

/** A script may issue a token, and only then create its store. */
const CREATION_GRACE_SECONDS = 2

const claiming = operation("NonceStore.claim")

export const makeSqlClaim = (database: Database["Service"]): Claim => {
  let purgedAt: number | undefined
  // The history changes only at a purge, and is read for every batch.
  let lastRead: { readonly text: unknown; readonly history: PurgeHistory } | undefined

  const readHistory = ([row]: Rows): Effect.Effect<PurgeHistory, ApprovalStoreUnavailable> =>
    lastRead !== undefined && lastRead.text === row?.history
      ? Effect.succeed(lastRead.history)
      : Effect.mapBoth(decodeHistory(row?.history), {
          onSuccess: (history) => (lastRead = { text: row?.history, history }).history,
          onFailure: () => unavailable("Corrupt")
        })

  const commit = Effect.fnUntraced(function* (batch: ReadonlyArray<Pending>) {
    const now = Math.min(...batch.map((claim) => claim.now))
    // Once a second, or at every batch while there is a backlog. A purge outpaces its batch, so the table levels off.
    if (now !== purgedAt) {
      purgedAt = now
      if (yield* database.transaction((tx) => purge(tx, database.locks, now, 128 + batch.length))) purgedAt = undefined
    }

    // The first of several claims on one digest is the one that is tried.
    const tried = new Map(batch.toReversed().map((claim) => [claim.digest, claim]))
    // The history is read after the insert, which waits for any purge of the same row: so a purge that made room is seen.
    const [inserted = [], stored = []] = yield* database.write([insert(tried.values()), selectHistory])
    const history = yield* readHistory(stored)
    const winners = new Set(inserted.flatMap((row) => tried.get(String(row.digest)) ?? []))

    const undo = [...winners]
      .filter((claim) => mayHavePurged(history, claim.expiresAt))
      .map(
        (claim) => sql`DELETE FROM approval_nonces WHERE digest = ${claim.digest} AND expires_at = ${claim.expiresAt}`
      )
    if (undo.length > 0) yield* database.write(undo)

    return (claim: Pending): Effect.Effect<boolean, ClaimError> =>
      mayHavePurged(history, claim.expiresAt) ? new ApprovalClockRollback() : Effect.succeed(winners.has(claim))
  })

  const enqueue = batched<Pending, boolean, ClaimError>(database.concurrency, (batch) =>
    Effect.mapError(commit(batch), ({ reason }) => new ApprovalNonceStoreUnavailable({ reason }))
  )
  return toClaim((digestBytes, { expiresAt, now }, issuedAt = Infinity) =>
    claiming.tracedLeaf(
      // It may have been used in a database that this one replaces.
      issuedAt >= database.createdAt - CREATION_GRACE_SECONDS
        ? enqueue({ digest: btoa(digestBytes), expiresAt, now })
        : new ApprovalNonceStoreUnavailable({ reason: { _tag: "CreatedLater" } })
    )
  )
}

export const resetWatermark = (database: Database["Service"]): Effect.Effect<void, ApprovalStoreUnavailable> =>
  database.transaction(
    Effect.fnUntraced(function* (tx) {
      const [row] = yield* tx.run(sql`${selectHistory} ${database.locks.forUpdate}`)
      tx.atCommit([saveHistory(afterReset(yield* decodeHistory(row?.history)))])
    })
  )
