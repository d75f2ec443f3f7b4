/** Removes whole keys. It decodes no event, so a damaged one cannot stop it. */
import * as Effect from "effect/Effect"
import type { ApprovalStoreUnavailable } from "../../../core/ApprovalError.ts"
import type { Database, Transaction } from "../../../database/Database.ts"
import { type Rows, type Sql, sql } from "../../../database/sql.ts"
import { PRUNED } from "./loading.ts"
import { HAS_LISTENER } from "./outbox.ts"
import { keyOf, OPEN } from "./rows.ts"

const BATCH = 100

/** An open request past its expiry has expired, whether or not that has been recorded. */
const isPrunable = (now: number, keepSeconds: number): Sql => sql`(
  r.bucket NOT IN ('executing', 'unknown') AND r.expires_at <= ${now}
  AND COALESCE(r.due_at, r.changed_at) <= ${now - keepSeconds}
  AND NOT (${HAS_LISTENER} AND (r.due_at IS NOT NULL OR EXISTS (SELECT 1 FROM approval_outbox WHERE request_id = r.id))))`

/** A key that the application chose leaves a tombstone with its final state, so that it never opens again. */
const closeKey = (key: unknown, requests: Rows): Sql => {
  const bucket = String(requests.at(-1)?.bucket)
  return key === keyOf({ id: String(requests[0]?.id) })
    ? sql`DELETE FROM approval_keys WHERE digest = ${key}`
    : sql`UPDATE approval_keys SET version = ${PRUNED}, final_state = ${bucket.startsWith(OPEN) ? "expired" : bucket} WHERE digest = ${key}`
}

const pruneBatch = Effect.fnUntraced(function* (
  tx: Transaction,
  { locks }: Database["Service"],
  keepSeconds: number,
  after: number
) {
  const prunable = isPrunable(tx.now(), keepSeconds)
  const candidates = yield* tx.run(
    sql`SELECT position, key_digest FROM approval_ledger r WHERE position > ${after} AND ${prunable} ORDER BY position LIMIT ${BATCH}`
  )
  const next = candidates.length < BATCH ? undefined : Number(candidates.at(-1)?.position)
  const locked = yield* tx.run(
    sql`SELECT digest FROM approval_keys WHERE ${sql.in(
      "digest",
      candidates.map((row) => row.key_digest)
    )} ${locks.forUpdateSkipLocked}`
  )
  // Read again under the locks, with every other request of those keys.
  const rows = yield* tx.run(sql`
    SELECT id, key_digest, bucket, CASE WHEN ${prunable} THEN 1 ELSE 0 END AS is_prunable FROM approval_ledger r
    WHERE id IN (SELECT request_id FROM approval_events WHERE ${sql.in(
      "key_digest",
      locked.map((row) => row.digest)
    )})
    ORDER BY position`)
  const keys = [...Map.groupBy(rows, (row) => row.key_digest)].filter(([, requests]) =>
    requests.every((row) => row.is_prunable === 1)
  )
  const ids = keys.flatMap(([, requests]) => requests.map(({ id }) => id))
  tx.atCommit([
    ...keys.map(([key, requests]) => closeKey(key, requests)),
    sql`DELETE FROM approval_events WHERE ${sql.in(
      "key_digest",
      keys.map(([key]) => key)
    )}`,
    sql`DELETE FROM approval_ledger WHERE ${sql.in("id", ids)}`,
    sql`DELETE FROM approval_outbox WHERE ${sql.in("request_id", ids)}`
  ])
  return { count: ids.length, next }
})

/** Gives the number of requests that it removed. */
export const prune = Effect.fnUntraced(function* (
  database: Database["Service"],
  keepSeconds: number
): Effect.fn.Return<number, ApprovalStoreUnavailable> {
  let [total, after] = [0, 0]
  while (true) {
    const { count, next } = yield* database.transaction((tx) => pruneBatch(tx, database, keepSeconds, after))
    total += count
    if (next === undefined) return total
    after = next
    yield* Effect.yieldNow
  }
})
