// A scripted model proposes a refund through an effect/ai tool. Two people approve, and it runs once.
import { Console, Effect, Schema, Stream } from "effect"
import { Action, ApprovalLedger, type ApprovalRequest, Principal, Vote } from "effect-approvals"
import { ApprovalTool, ToolResult } from "effect-approvals/ai"
import { TestApprovals } from "effect-approvals/testing"
import { LanguageModel, Tool, Toolkit } from "effect/ai"
import assert from "node:assert/strict"

const parameters = Schema.Struct({ order: Schema.String, cents: Schema.Int })
const Refund = Action.define("refund", parameters)
const roles = ["role:org.example/finance", "role:org.example/support"]

// The ledger stores no payload, so the application keeps each input. A real one uses its own database.
const inbox: Array<{ request: ApprovalRequest.ApprovalRequest; input: typeof parameters.Type }> = []
let paid = 0

const refund = ApprovalTool.make(
  Refund,
  {
    request: ({ order }) =>
      Effect.map(Effect.orDie(Principal.pseudonym(TestApprovals.key, "support-agent")), (requester) => ({
        key: `refund/${order}`,
        requester,
        expiresIn: "3 days"
      })),
    onRequest: (request, input) => Effect.sync(() => inbox.push({ request, input }))
  },
  ({ cents }) => Effect.sync(() => `refunded ${(paid += cents)} cents`)
)

const kit = Toolkit.make(
  Tool.make("refund", {
    description: "Refunds an order, once two people have approved.",
    parameters,
    success: ToolResult.schema(Schema.String),
    dependencies: [ApprovalLedger.ApprovalLedger]
  })
)

const scriptedModel = LanguageModel.make({
  generateText: () =>
    Effect.succeed([{ type: "tool-call", id: "call-1", name: "refund", params: { order: "A-1009", cents: 5000 } }]),
  streamText: () => Stream.empty
})

const askModel = LanguageModel.generateText({ prompt: "Refund order A-1009.", toolkit: kit }).pipe(
  Effect.map(({ toolResults: [call] }) => (call?.isFailure === false ? call.result.status : "no result")),
  Effect.tap((status) => Console.log(`The model calls the tool: ${status}.`)),
  Effect.provide(kit.toLayer({ refund: refund.handle })),
  Effect.provideServiceEffect(LanguageModel.LanguageModel, scriptedModel)
)

const program = Effect.gen(function* () {
  assert.equal(yield* askModel, "pending")

  for (const { input, request } of inbox) {
    for (const [index, reviewerRole] of roles.entries()) {
      const reviewer = yield* Principal.pseudonym(TestApprovals.key, `user-${index}`)
      const { state } = yield* ApprovalLedger.submit(
        yield* Vote.approve(Refund, input, request, { reviewer, reviewerRole })
      )
      yield* Console.log(`A person approves as ${reviewerRole}: ${state}.`)
    }
    // Effect never re-enters a call that has a result, so the application resumes it, in any process.
    yield* Console.log(`The application resumes it: ${(yield* refund.resume(request.id, input)).status}.`)
  }

  assert.equal(yield* askModel, "already_executed")
  assert.equal(paid, 5000)
})

// The test kit keeps this example short. two-person-refund.ts shows real keys and a real database.
const policies = [{ actionClass: "refund", requiredCount: 2, allowedReviewerRoles: roles }]
await Effect.runPromise(Effect.provide(program, TestApprovals.layer({ policies })))
