// Reads and revocations with 1,000 requests and with 1,000,000, of which a twentieth are open and five are this reviewer's.
import { Effect } from "effect"
import { ApprovalLedger, Review } from "effect-approvals"
import { randomUUID } from "node:crypto"
import { dueRequests } from "../../dist/request/internal/agenda.js"
import { Internals } from "../../dist/request/internal/Ledger.js"
import { finance, range } from "../support/fixtures.ts"
import { accountant, ask, leader, operator, pay, workflowAt } from "../support/workflow.ts"
import { compare, growthRow, growthTable, inEffect, newPath, rawRunner, runnerFor } from "./measure.ts"

const openForLeads = ask({ cents: 1000 })
const finished = openForLeads.pipe(
  Effect.tap((id) => Review.approve(id, leader)),
  Effect.tap((id) => pay(id, Effect.void, {}, { cents: 1000 }))
)
const real = Effect.replicateEffect(Effect.andThen(openForLeads, Effect.replicateEffect(finished, 19)), 50, {
  concurrency: 50
})

/** Copies of the real requests' index rows, each with a key and one approval. A query that read one would fail. */
const copies = (round) => [
  `INSERT INTO approval_ledger (id, key_digest, tenant, action_class, bucket, events, opened_at, changed_at, expires_at, due_at, ready_at)
   WITH RECURSIVE numbers(n) AS (SELECT ${round * 111} UNION ALL SELECT n + 1 FROM numbers WHERE n < ${round * 111 + 110})
   SELECT id || n, key_digest || '/' || n, tenant, action_class, bucket, 1, opened_at, changed_at, expires_at, due_at, ready_at
   FROM numbers, approval_ledger WHERE position IN (SELECT position FROM approval_ledger ORDER BY position LIMIT 1000)`
]
const filler = [
  ...range(9).flatMap(copies),
  "INSERT INTO approval_keys (digest, version) SELECT key_digest, 1 FROM approval_ledger WHERE key_digest LIKE '%/%' ORDER BY key_digest",
  `INSERT INTO approval_events (key_digest, seq, request_id, approver, open_until, body)
   SELECT key_digest, 0, id, 'person' || position % 1000, expires_at, '{}' FROM approval_ledger WHERE key_digest LIKE '%/%' ORDER BY key_digest`
]

const poll = ApprovalLedger.ApprovalLedger.use(({ [Internals]: ledger }) =>
  Effect.flatMap(ledger.store.earliestTimes, (times) =>
    dueRequests(ledger, times, Date.now() / 1000, {
      canRun: () => true,
      includesRepeats: true,
      includesBlocked: false,
      isPutOff: () => false,
      limit: 64
    })
  )
)
const expecting = (count) =>
  Effect.tap(({ items }) => (items.length === count ? Effect.void : Effect.die("another count")))
const withOneApproval = Effect.suspend(() => {
  const reviewer = { id: randomUUID(), roles: [finance] }
  return Effect.as(
    Effect.flatMap(ask(), (id) => Review.approve(id, reviewer)),
    reviewer
  )
})

const operations = {
  Inbox: [Effect.void, () => expecting(5)(Review.inbox(accountant))],
  "`list`, 50 pending": [Effect.void, () => expecting(50)(ApprovalLedger.list({ state: "pending" }))],
  "`status`": [openForLeads, ApprovalLedger.status],
  "A worker's poll": [Effect.void, () => poll],
  "`revoke`": [withOneApproval, ({ id }) => ApprovalLedger.revoke({ id }, { by: operator })]
}

export default async (postgresUrl) => {
  const engines = {
    SQLite: () => ({ path: newPath() }),
    ...(postgresUrl && { PostgreSQL: (schema) => ({ url: postgresUrl, schema }) })
  }
  for (const [engine, placeFor] of Object.entries(engines)) {
    const places = [placeFor("bench_small"), placeFor("bench_large")]
    const runs = []
    for (const place of places) {
      const [run, raw] = [await runnerFor(workflowAt(place)), await rawRunner(place)]
      await run(real)
      if (runs.length > 0) for (const statement of filler) await raw(statement)
      if (place.url) await raw("ANALYZE approval_ledger, approval_keys, approval_events")
      await run(Effect.replicateEffect(ask(), 5))
      runs.push(run)
    }
    growthTable(`Requests on ${engine}`, "1,000 requests", "1,000,000")
    const opening = (place) =>
      inEffect(Effect.runPromise, Effect.void, () => Effect.provide(Effect.void, workflowAt(place)))
    growthRow("Opening the database", await compare(1, places.map(opening), 5))
    for (const [name, operation] of Object.entries(operations))
      growthRow(
        name,
        await compare(
          20,
          runs.map((run) => inEffect(run, ...operation)),
          7
        )
      )
  }
}
