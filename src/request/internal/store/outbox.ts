/** For each request with events that no worker has delivered: how far delivery has come, and when to try next. */
import * as Effect from "effect/Effect"
import type { ApprovalStoreUnavailable } from "../../../core/ApprovalError.ts"
import { batched } from "../../../database/batching.ts"
import { type Database, runOne } from "../../../database/Database.ts"
import { type Rows, type Sql, sql } from "../../../database/sql.ts"

type Query<A> = Effect.Effect<A, ApprovalStoreUnavailable>

/** Until a worker with `onEvent` has started on this database, nobody is waiting for its events. */
export const HAS_LISTENER: Sql = sql`EXISTS (SELECT 1 FROM approval_settings WHERE name = 'has_listener')`

export interface Backlog {
  readonly id: string
  /** How many of its events have been delivered. */
  readonly delivered: number
  readonly events: number
  /** How often the next one has failed. */
  readonly failures: number
}

export interface Progress extends Omit<Backlog, "events"> {
  readonly dueAtMillis: number
}

export interface Outbox {
  readonly registerListener: Query<unknown>
  /** Takes up to `limit` backlogs that are due. Other workers leave them alone until `untilMillis`. */
  readonly lease: (nowMillis: number, untilMillis: number, limit: number) => Query<ReadonlyArray<Backlog>>
  readonly report: (progress: Progress) => Query<void>
  /** In the order of their ids. */
  readonly undelivered: (afterId: string, limit: number) => Query<ReadonlyArray<Backlog>>
}

const toBacklogs = (rows: Rows): ReadonlyArray<Backlog> =>
  rows.map((row) => ({
    id: String(row.request_id),
    delivered: Number(row.delivered),
    events: Number(row.events),
    failures: Number(row.failures)
  }))

export const makeOutbox = ({ concurrency, locks, read, write }: Database["Service"]): Outbox => ({
  registerListener: write([
    sql`INSERT INTO approval_settings VALUES ('has_listener', 'true') ON CONFLICT (name) DO NOTHING`
  ]),

  lease: (nowMillis, untilMillis, limit) =>
    Effect.map(
      runOne(
        write,
        sql`WITH due AS MATERIALIZED (
            SELECT request_id FROM approval_outbox WHERE due_at <= ${nowMillis} ORDER BY due_at LIMIT ${limit} ${locks.forUpdateSkipLocked})
          UPDATE approval_outbox SET due_at = ${untilMillis} WHERE request_id IN (SELECT request_id FROM due) RETURNING *`
      ),
      toBacklogs
    ),

  report: batched<Progress, void, ApprovalStoreUnavailable>(concurrency, (batch) => {
    const inBatch = sql.in(
      "request_id",
      batch.map(({ id }) => id)
    )
    const values = sql.csv(batch.map((one) => sql`(${one.id}, ${one.delivered}, ${one.failures}, ${one.dueAtMillis})`))
    const statements = [
      // In order, as steps lock these rows too.
      sql`SELECT 1 FROM approval_outbox WHERE ${inBatch} ORDER BY request_id ${locks.forUpdate}`,
      sql`UPDATE approval_outbox SET delivered = reported.column2, failures = reported.column3, due_at = reported.column4
        FROM (VALUES ${values}) AS reported WHERE request_id = reported.column1 AND delivered <= reported.column2`,
      sql`DELETE FROM approval_outbox WHERE ${inBatch} AND delivered >= events`
    ]
    return Effect.as(write(statements), () => Effect.void)
  }),

  undelivered: (afterId, limit) =>
    Effect.map(
      runOne(
        read,
        sql`SELECT * FROM approval_outbox WHERE ${HAS_LISTENER} AND request_id > ${afterId} ORDER BY request_id LIMIT ${limit}`
      ),
      toBacklogs
    )
})
