// Quorums and requests, on an empty database and on a full one.
import { Array as Arr, Effect } from "effect"
import { ApprovalLedger, QuorumEvaluator } from "effect-approvals"
import { ApprovalTool } from "effect-approvals/ai"
import { TestApprovals } from "effect-approvals/testing"
import { randomUUID } from "node:crypto"
import { Database } from "../../dist/database/Database.js"
import {
  approvedRefund,
  approveFully,
  authorize,
  collect,
  executeRefund,
  expected,
  finance,
  openRefund,
  person,
  range,
  Refund,
  refund,
  refundPolicy,
  role,
  servicesAt,
  support,
  voteOn
} from "../support/fixtures.ts"
import { compare, growthRow, growthTable, inEffect, newPath, runnerFor } from "./measure.ts"

/** Makes one row of each kind for real, then copies it under other keys. */
const fill = Effect.gen(function* () {
  yield* collect("model", [yield* authorize(finance), yield* authorize(support)])
  const { id } = yield* Effect.tap(approvedRefund(), (request) => executeRefund(request))
  yield* Database.use((database) =>
    Effect.forEach(range(20), (chunk) =>
      database.transaction(({ sql }) => {
        const hex = sql.onDialectOrElse({ pg: () => "md5(random()::text)", orElse: () => "lower(hex(randomblob(16)))" })
        const copies = (count, insert) =>
          sql.unsafe(`WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count}),
            copies AS MATERIALIZED (SELECT 'sha256:' || ${hex} || ${hex} AS digest, 'request_' || ${hex} AS new_id FROM numbers) ${insert}`)
        return Effect.all([
          copies(5000, "INSERT INTO approval_token_tombstones SELECT digest FROM copies"),
          copies(
            2500,
            `INSERT INTO approval_slots SELECT digest, seen_at - ${chunk}, progress FROM copies, (SELECT * FROM approval_slots LIMIT 1) model`
          ),
          copies(
            5000,
            `INSERT INTO approval_requests (id, idempotency_key, action_class, expires_at, has_key, state, details)
             SELECT new_id, digest, action_class, expires_at, has_key, state, REPLACE(details, id, new_id)
             FROM copies, approval_requests WHERE id = '${id}'`
          )
        ])
      })
    )
  )
  yield* Database.use((database) =>
    database.transaction(({ sql }) => sql.onDialectOrElse({ pg: () => sql`ANALYZE`, orElse: () => Effect.void }))
  )
})

const requester = person("agent")
const tool = ApprovalTool.make(
  Refund,
  { request: ({ order }) => ({ key: order, requester, expiresIn: "1 day" }), onRequest: () => Effect.void },
  () => Effect.void
)
const newKey = Effect.sync(randomUUID)
const approvedCall = Effect.suspend(() => {
  const key = randomUUID()
  return openRefund({ key }).pipe(
    Effect.tap(approveFully),
    Effect.map(({ id }) => id)
  )
})

const operations = {
  "`QuorumStore.collect`": [authorize(finance), (one) => collect(randomUUID(), [one])],
  "`open`": [newKey, (key) => openRefund({ key })],
  "`submit`": [Effect.flatMap(openRefund(), (request) => voteOn(request, "user-1", finance)), ApprovalLedger.submit],
  "`execute`": [approvedRefund(), (request) => executeRefund(request)],
  "`status`": [approvedRefund(), ({ id }) => ApprovalLedger.status(id)],
  "`list`, 50 pending": [Effect.void, () => ApprovalLedger.list({ state: "pending" })],
  "`prune`, with nothing due": [Effect.void, () => ApprovalLedger.prune],
  "A gated tool call that opens a request": [newKey, (order) => tool.handle({ ...refund, order })],
  "A gated tool's `resume`": [approvedCall, (id) => tool.resume(id, refund)]
}

export default async (postgresUrl) => {
  growthTable("Evaluating a quorum", "1,000 authorizations", "10,000")
  const run = await runnerFor(TestApprovals.layer())
  const authorizations = await run(Effect.replicateEffect(authorize(finance), 10_000))
  // Both sizes go through the same 10,000. One small set, repeated, would stay in the CPU's caches and predictors.
  const evaluating = (size, distinctRoles) => {
    const sets = Arr.chunksOf(authorizations, size)
    const { evaluate } = Effect.runSync(
      Effect.provide(QuorumEvaluator.QuorumEvaluator, QuorumEvaluator.layer([{ ...refundPolicy, distinctRoles }]))
    )
    const question = { ...expected, actionClass: "refund", requesterRole: role("agent") }
    let turn = 0
    return inEffect(
      run,
      Effect.sync(() => ({ ...question, authorizations: sets[turn++ % sets.length] })),
      evaluate
    )
  }
  for (const [name, distinctRoles] of [
    ["Each role counts once", true],
    ["Every approval counts", false]
  ]) {
    growthRow(name, await compare(20, [evaluating(1000, distinctRoles), evaluating(10_000, distinctRoles)]))
  }

  const engines = {
    SQLite: () => ({ path: newPath() }),
    ...(postgresUrl && { PostgreSQL: (schema) => ({ url: postgresUrl, schema }) })
  }
  for (const [engine, place] of Object.entries(engines)) {
    const [empty, full] = [
      await runnerFor(servicesAt(place("bench_empty"))),
      await runnerFor(servicesAt(place("bench_full")))
    ]
    await full(fill)
    growthTable(`Quorums and requests on ${engine}`, "From empty", "100,000 approvals and 100,000 requests")
    for (const [name, operation] of Object.entries(operations)) {
      growthRow(name, await compare(30, [inEffect(empty, ...operation), inEffect(full, ...operation)]))
    }
  }
}
