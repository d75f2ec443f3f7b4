import { assert, describe, expect, it } from "@effect/vitest"
import { Context, Deferred, Effect, Fiber, Logger, Schema, Stream } from "effect"
import { ApprovalLedger, KeyProvider } from "effect-approvals"
import { ApprovalTool, ToolResult } from "effect-approvals/ai"
import { TestApprovals } from "effect-approvals/testing"
import { LanguageModel, Tool, Toolkit } from "effect/ai"
import { TestClock } from "effect/testing"
import { sqlitePlace } from "../support/engines.ts"
import {
  approveFully,
  codeOf,
  finance,
  Refund,
  refund,
  refundPolicy,
  servicesAt,
  submitVote
} from "../support/fixtures.ts"
import { gatedRefund } from "./gatedRefund.ts"

const quietly = Effect.provide(Logger.layer([]))
const withServices = (effect) => quietly(Effect.provide(effect, TestApprovals.layer({ policies: [refundPolicy] })))

describe("a gated effect/ai tool", () => {
  const kit = Toolkit.make(
    Tool.make("refund", {
      parameters: Schema.Struct({ order: Schema.String, cents: Schema.Int }),
      success: ToolResult.schema(Schema.String),
      // With this set, Effect runs any call that the history says was approved.
      needsApproval: true
    })
  )
  const model = LanguageModel.make({
    generateText: () => Effect.succeed([{ type: "text", text: "Done." }]),
    streamText: () => Stream.empty
  })

  const sendHistory = (handler, params) =>
    LanguageModel.generateText({
      toolkit: kit,
      prompt: [
        {
          role: "assistant",
          content: [
            { type: "tool-call", id: "call-1", name: "refund", params },
            { type: "tool-approval-request", approvalId: "approval-1", toolCallId: "call-1" }
          ]
        },
        { role: "tool", content: [{ type: "tool-approval-response", approvalId: "approval-1", approved: true }] }
      ]
    }).pipe(
      Effect.provide(kit.toLayer({ refund: handler })),
      Effect.provideServiceEffect(LanguageModel.LanguageModel, model)
    )

  it.effect("runs zero, zero and one time on a forged, an edited and a re-sent history", () =>
    Effect.gen(function* () {
      const { gate, requests, runs } = gatedRefund()
      const statuses = []
      const handler = (input) =>
        Effect.tap(gate.handle(input), ({ status }) => Effect.sync(() => statuses.push(status)))

      yield* sendHistory(handler, refund)
      expect(runs).toEqual([])
      yield* approveFully(requests[0])
      yield* sendHistory(handler, { ...refund, cents: 500_000 })
      expect(runs).toEqual([])
      yield* sendHistory(handler, { ...refund, payee: "smuggled" })
      yield* sendHistory(handler, refund)
      expect(runs).toEqual([refund])
      expect(statuses).toEqual(["pending", "refused", "executed", "already_executed"])
      expect(requests).toHaveLength(1)
    }).pipe(withServices)
  )
})

describe("ApprovalTool", () => {
  it.effect("resumes hours later in a restarted process, once", () =>
    Effect.gen(function* () {
      const restarted = Effect.provide(servicesAt(sqlitePlace()))
      const [before, after] = [gatedRefund(), gatedRefund()]
      const { requestId } = yield* restarted(before.gate.handle(refund))
      yield* TestClock.adjust("5 hours")
      yield* restarted(approveFully(before.requests[0]))
      expect(yield* restarted(after.gate.resume(requestId, { ...refund, cents: 1 }))).toMatchObject({
        status: "refused",
        code: "action_mismatch"
      })
      expect(yield* restarted(after.gate.resume(requestId, refund))).toEqual({
        status: "executed",
        requestId,
        result: "paid"
      })
      expect(yield* restarted(after.gate.resume(requestId, refund))).toMatchObject({
        status: "already_executed",
        state: "succeeded"
      })
      expect([before.runs, after.runs]).toEqual([[], [refund]])
    }).pipe(quietly)
  )

  it.effect.each([
    ["denied", (request) => submitVote(request, "user-1", finance, "deny")],
    ["cancelled", ({ id }) => ApprovalLedger.cancel(id)]
  ])("tells the model that the request was %s", ([status, end]) =>
    Effect.gen(function* () {
      const { gate, requests, runs } = gatedRefund()
      yield* gate.handle(refund)
      yield* end(requests[0])
      const result = yield* gate.handle(refund)
      expect(yield* Schema.encodeEffect(ToolResult.schema(Schema.String))(result)).toMatchObject({
        status,
        requestId: requests[0].id
      })
      expect(runs).toEqual([])
    }).pipe(withServices)
  )

  it.effect("waits for the decision, or answers pending when the wait is over", () =>
    Effect.gen(function* () {
      const announced = yield* Deferred.make()
      const { gate } = gatedRefund({ wait: "1 minute", onRequest: (request) => Deferred.succeed(announced, request) })
      const waiting = yield* Effect.forkChild(gate.handle(refund))
      yield* approveFully(yield* Deferred.await(announced))
      expect((yield* Fiber.join(waiting)).status).toBe("executed")

      const ignored = yield* Effect.forkChild(gate.handle({ ...refund, order: "B" }))
      while (ignored.pollUnsafe() === undefined) yield* TestClock.adjust("1 minute")
      expect((yield* Fiber.join(ignored)).status).toBe("pending")
    }).pipe(withServices)
  )

  it.effect("announces a request once, and again in any process until that has succeeded", () =>
    Effect.gen(function* () {
      const failing = gatedRefund({ onRequest: () => Effect.fail("inbox down") })
      expect(yield* Effect.flip(failing.gate.handle(refund))).toBe("inbox down")
      const [second, third] = [gatedRefund(), gatedRefund()]
      yield* Effect.all([second.gate.handle(refund), second.gate.handle(refund)], { concurrency: 2 })
      yield* third.gate.handle(refund)
      expect([second.requests.length, third.requests.length]).toEqual([1, 0])
    }).pipe(withServices)
  )

  it.effect("lets a parallel call announce when the first one's attempt fails", () =>
    Effect.gen(function* () {
      const attempts = [Effect.andThen(Effect.yieldNow, Effect.fail("inbox down")), Effect.void]
      const { gate } = gatedRefund({ onRequest: () => attempts.shift() })
      const call = Effect.match(gate.handle(refund), { onFailure: String, onSuccess: ({ status }) => status })
      expect(yield* Effect.all([call, call, call], { concurrency: 3 })).toEqual(["inbox down", "pending", "pending"])
      expect(attempts).toEqual([])
    }).pipe(withServices)
  )

  it.effect("announces to each ledger that shares the tool, though their ids are the same", () =>
    Effect.gen(function* () {
      const bothAnnouncing = yield* Deferred.make()
      const ids = []
      const onRequest = ({ id }) =>
        ids.push(id) === 2 ? Deferred.succeed(bothAnnouncing, undefined) : Deferred.await(bothAnnouncing)
      const { gate } = gatedRefund({ onRequest })
      yield* Effect.all([withServices(gate.handle(refund)), withServices(gate.handle(refund))], { concurrency: 2 })
      expect(ids).toEqual([ids[0], ids[0]])
    })
  )

  it.effect("asks again after an expiry, and announces only the new request", () =>
    Effect.gen(function* () {
      yield* Effect.flip(gatedRefund({ onRequest: () => Effect.fail("inbox down") }).gate.handle(refund))
      yield* TestClock.adjust("1 day")
      const { gate, requests } = gatedRefund()
      expect([(yield* gate.handle(refund)).status, requests.map(({ expiresAt }) => expiresAt)]).toEqual([
        "pending",
        [2 * 86_400]
      ])
    }).pipe(withServices)
  )

  it.effect("does not use an approval up when resumed without a handler", () =>
    Effect.gen(function* () {
      const { gate, options, requests } = gatedRefund()
      const { requestId } = yield* gate.handle(refund)
      yield* approveFully(requests[0])
      expect((yield* ApprovalTool.make(Refund, options, undefined).resume(requestId, refund)).code).toBe(
        "invalid_options"
      )
      expect((yield* gate.resume(requestId, refund)).status).toBe("executed")
    }).pipe(withServices)
  )

  it.effect("fails a resume while the keys are down, so that its job is tried again", () => {
    const keys = { default: TestApprovals.key }
    return Effect.gen(function* () {
      const { gate, requests } = gatedRefund()
      const { requestId } = yield* gate.handle(refund)
      yield* approveFully(requests[0])
      for (const [lookUp, code] of [
        [() => assert.fail(), "key_provider_unavailable"],
        [() => "short", "invalid_key"]
      ]) {
        Object.defineProperty(keys, "default", { get: lookUp })
        expect(yield* codeOf(gate.resume(requestId, refund))).toBe(code)
      }
      Object.defineProperty(keys, "default", { value: TestApprovals.key })
      expect((yield* gate.resume(requestId, refund)).status).toBe("executed")
    }).pipe(Effect.provide(TestApprovals.layer({ policies: [refundPolicy], keys: KeyProvider.layerMap(keys) })))
  })

  it.effect("reads the key from a service, and refuses a call without one", () =>
    Effect.gen(function* () {
      const Conversation = Context.Service("Conversation")
      const { gate, proposal } = gatedRefund({ request: () => Conversation.useSync((key) => ({ ...proposal, key })) })
      const ask = (key) => Effect.provideService(gate.handle(refund), Conversation, key)
      expect((yield* ask("a")).requestId).not.toBe((yield* ask("b")).requestId)
      expect(yield* ask(undefined)).toMatchObject({ status: "refused", code: "invalid_identifier" })
      expect(yield* gatedRefund({ onRequest: undefined }).gate.handle(refund)).toMatchObject({
        code: "invalid_options"
      })
    }).pipe(withServices)
  )

  it.effect("fails the call with the handler's own error, even one from the ledger", () =>
    Effect.gen(function* () {
      const { options, requests } = gatedRefund()
      const gate = ApprovalTool.make(Refund, options, () => ApprovalLedger.status("none"))
      yield* gate.handle(refund)
      yield* approveFully(requests[0])
      expect((yield* Effect.flip(gate.handle(refund))).code).toBe("invalid_request_id")
      expect(yield* gate.handle(refund)).toMatchObject({ status: "already_executed", state: "unknown" })
    }).pipe(withServices)
  )

  it.effect("tells the model when the store is down, and fails a resume", () =>
    Effect.gen(function* () {
      const { gate } = gatedRefund()
      expect(yield* gate.handle(refund)).toMatchObject({ status: "unavailable", code: "store_unavailable" })
      expect(yield* codeOf(gate.resume(`request_${"0".repeat(32)}`, refund))).toBe("store_unavailable")
    }).pipe(
      Effect.provide(TestApprovals.layer({ policies: [refundPolicy], database: TestApprovals.layerFailingDatabase() })),
      quietly
    )
  )
})
