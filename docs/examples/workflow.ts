// The whole workflow: an agent asks, two people approve, it runs once across restarts, and the evidence verifies.
import { Console, Effect, Layer, Schema } from "effect"
import { Action, ApprovalLedger, Approvals, ApprovalWorker, Evidence, Review } from "effect-approvals"
import { ApprovalTool } from "effect-approvals/ai"
import { SqliteDatabase } from "effect-approvals/sqlite"
import assert from "node:assert/strict"
import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

const [lead, finance] = ["role:org.example/lead", "role:org.example/finance"]
const policies = [{ actionClass: "refund", groups: [{ roles: [lead] }, { roles: [finance] }] }]
const reviewers = [
  { id: "user-1", name: "The support lead", roles: [lead] },
  { id: "user-2", name: "The accountant", roles: [finance] }
]

const Refund = Action.define("refund", Schema.Struct({ order: Schema.String, cents: Schema.Int }))
const input = { order: "A-1009", cents: 5000 }
let paid = 0
const refund = ApprovalTool.make(
  Refund,
  { request: ({ order }) => ({ key: `refund/${order}`, requester: { id: "support-agent" }, expiresIn: "3 days" }) },
  ({ cents }) => Effect.sync(() => `refunded ${(paid += cents)} cents`)
)

const folder = mkdtempSync(join(tmpdir(), "approvals-"))
const App = Approvals.layer({ secret: randomBytes(32), policies, actions: [Refund] }).pipe(
  Layer.provide(SqliteDatabase.layer({ path: join(folder, "approvals.db") }))
)
const AppWithWorker = Layer.provideMerge(ApprovalWorker.layer({ tools: [refund] }), App)

const askAndApprove = Effect.gen(function* () {
  const answer = yield* refund.call(input)
  assert.ok(answer.status === "pending")
  yield* Console.log(`The agent asks to refund ${input.cents} cents on order ${input.order}: ${answer.status}.`)
  for (const reviewer of reviewers) {
    const { approvedCount, requiredCount, state } = yield* Review.approve(answer.requestId, reviewer)
    yield* Console.log(`${reviewer.name} approves: ${approvedCount} of ${requiredCount}, ${state}.`)
  }
  return answer.requestId
})

const watchItRun = Effect.fnUntraced(function* (id: string) {
  while ((yield* ApprovalLedger.status(id)).state !== "succeeded") yield* Effect.sleep("20 millis")
  yield* Console.log(`After a restart, the worker runs it: ${(yield* ApprovalLedger.details(id)).result}.`)
})

const askAgainAndExport = Effect.fnUntraced(function* (id: string) {
  yield* Console.log(`After another restart, the agent asks again: ${(yield* refund.call(input)).status}.`)
  return { document: JSON.stringify(yield* Evidence.make(id)), publicKeys: yield* Evidence.publicKeys }
})

// Each `provide` opens the database anew, as a restarted process would.
const program = Effect.gen(function* () {
  const id = yield* Effect.provide(askAndApprove, App)
  yield* Effect.provide(watchItRun(id), AppWithWorker)
  const { document, publicKeys } = yield* Effect.provide(askAgainAndExport(id), AppWithWorker)

  const { verdict } = yield* Evidence.verify(document, publicKeys)
  yield* Console.log(`An auditor, with only the evidence and the public key, finds: ${verdict}.`)
  const { code } = yield* Effect.flip(Evidence.verify(document.replace('"cents":5000', '"cents":50'), publicKeys))
  yield* Console.log(`With the amount changed: ${code}.`)
  assert.deepEqual([paid, verdict], [5000, "approved_by_people"])
})

await Effect.runPromise(program).finally(() => rmSync(folder, { recursive: true }))
