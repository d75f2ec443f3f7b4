// A Vercel AI SDK tool, gated from plain async code through a ManagedRuntime.
import { generateText, tool } from "ai"
import { MockLanguageModelV4 } from "ai/test"
import { Effect, ManagedRuntime, Schema } from "effect"
import { Action, ApprovalLedger, type ApprovalRequest, Principal, Vote } from "effect-approvals"
import { ApprovalTool } from "effect-approvals/ai"
import { TestApprovals } from "effect-approvals/testing"
import assert from "node:assert/strict"

const Input = Schema.Struct({ order: Schema.String, cents: Schema.Int })
const Refund = Action.define("refund", Input)
const reviewerRole = "role:org.example/finance"

// One runtime for the whole application. two-person-refund.ts shows real keys and a real database.
const runtime = ManagedRuntime.make(
  TestApprovals.layer({ policies: [{ actionClass: "refund", requiredCount: 1, allowedReviewerRoles: [reviewerRole] }] })
)
const person = (userId: string) => runtime.runPromise(Principal.pseudonym(TestApprovals.key, userId))
const requester = await person("support-agent")

const payments: Array<number> = []
const sendRefund = async (cents: number, _idempotencyKey: string) => `payment ${payments.push(cents)}`
const inbox: Array<[ApprovalRequest.ApprovalRequest, typeof Input.Type]> = []

const gate = ApprovalTool.make(
  Refund,
  {
    request: ({ order }) => ({ key: `refund/${order}`, requester, expiresIn: "1 day" }),
    onRequest: (request, input) => Effect.sync(() => inbox.push([request, input]))
  },
  ({ cents }, { idempotencyKey }) => Effect.tryPromise(() => sendRefund(cents, idempotencyKey))
)

// The SDK's own tool approval is not used: it trusts the history that the client sends.
const refund = tool({
  description: "Refunds an order, once a person has approved.",
  inputSchema: Schema.toStandardJSONSchemaV1(Schema.toStandardSchemaV1(Input)),
  execute: (input) => runtime.runPromise(gate.handle(input))
})

const askModel = async (label: string, cents: number) => {
  const input = JSON.stringify({ order: "A-1009", cents })
  const model = new MockLanguageModelV4({
    doGenerate: {
      content: [{ type: "tool-call", toolCallId: "call-1", toolName: "refund", input }],
      finishReason: { unified: "tool-calls", raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 }
      },
      warnings: []
    }
  })
  const { staticToolResults } = await generateText({ model, tools: { refund }, prompt: "Refund order A-1009." })
  const status = staticToolResults[0]?.output.status
  console.log(`${label}: ${status}`)
  return status
}

assert.equal(await askModel("The model asks for a refund", 5000), "pending")

const reviewer = await person("user-1")
for (const [request, input] of inbox) {
  await runtime.runPromise(
    Effect.flatMap(Vote.approve(Refund, input, request, { reviewer, reviewerRole }), ApprovalLedger.submit)
  )
}

assert.equal(await askModel("After the approval, it asks for more", 500_000), "refused")
assert.equal(await askModel("It asks for the approved amount", 5000), "executed")
assert.equal(await askModel("It asks again", 5000), "already_executed")
assert.deepEqual(payments, [5000])
await runtime.dispose()
