import { expect } from "@effect/vitest"
import { Effect, Fiber, Layer, Schema } from "effect"
import { ApprovalLedger, ApprovalWorker, Review } from "effect-approvals"
import { ToolResult } from "effect-approvals/ai"
import { TestClock } from "effect/testing"
import { testOnEachEngine } from "../support/engines.ts"
import * as Shop from "../support/workflow.ts"
import { approveBoth, idsIn, leader, payout, state, toolFor, until, workflowAt } from "../support/workflow.ts"

const paying = ({ cents }) => Effect.succeed({ paid: cents })
const opened = Effect.andThen(
  until(Effect.map(ApprovalLedger.list({ state: "pending" }), ({ items }) => items.length > 0)),
  Effect.map(idsIn(ApprovalLedger.list({ state: "pending" })), ([id]) => id)
)

testOnEachEngine("the model", workflowAt, (test) => {
  test("gets the link, and then a denial's reason", function* () {
    const { call } = toolFor(paying)
    const { requestId, url } = yield* call(payout)
    expect(url).toBe(`${Shop.reviewUrl}/requests/${requestId}`)
    yield* Review.deny(requestId, leader, { reason: "Already refunded" })
    expect(yield* call(payout)).toMatchObject({ status: "denied", reason: "Already refunded", requestId })
  })

  test("gets the edited input, and the stored result by its schema", function* () {
    const result = Schema.Struct({ at: Schema.Date, paid: Schema.Int })
    const { call } = toolFor(({ cents }) => Effect.succeed({ at: new Date(0), paid: cents }), { result })
    const { request } = yield* Review.edit((yield* call(payout)).requestId, leader, { cents: 6000 })
    const edited = {
      requestId: request.id,
      input: { ...payout, cents: 6000 },
      message: expect.stringContaining("changed the input")
    }
    expect(yield* call(payout)).toMatchObject({ status: "pending", ...edited })
    yield* approveBoth(request.id)
    for (const status of ["executed", "already_executed"]) {
      const answer = yield* call(payout)
      expect(answer).toMatchObject({ status, ...edited, result: { at: new Date(0), paid: 6000 } })
      expect(yield* Schema.encodeEffect(ToolResult.schema(result))(answer, { onExcessProperty: "error" })).toEqual(
        answer
      )
    }
  })

  test("is never told that an unknown outcome is a failure", function* () {
    const tool = toolFor(({ order }) => (order === "bug" ? Effect.die(order) : Effect.fail(order)), {
      didNothing: (error) => error === "declined"
    })
    const answers = yield* Effect.forEach(["timeout", "bug", "declined"], (order) => tool.call({ order, cents: 1 }))
    expect(answers.map((answer) => answer.state)).toEqual(["unknown", "unknown", "failed"])
    expect(answers[0].message).toMatch(/may or may not have happened/)
    expect(JSON.stringify(answers[0])).not.toMatch(/fail|timeout/)
  })

  test("is told which field of its input is bad", function* () {
    const { message, status } = yield* toolFor(paying).callWithArguments({ ...payout, cents: 1.5 })
    expect([status, message]).toEqual([
      "refused",
      expect.stringMatching(/input\.cents\. Expected an integer.*call again/)
    ])
  })

  test("gets the result of a call that waits, through an edit, even if a worker ran it", function* () {
    let runs = 0
    yield* Layer.build(
      ApprovalWorker.layer({ tools: [toolFor((input) => Effect.andThen(Shop.pause(++runs * 50), paying(input)))] })
    )
    const call = yield* Effect.forkChild(toolFor((input) => (runs++, paying(input)), { wait: "1 hour" }).call(payout))
    yield* approveBoth((yield* Review.edit(yield* opened, leader, { cents: 6000 })).request.id)
    expect([(yield* Fiber.join(call)).result, runs]).toEqual([{ paid: 6000 }, 1])
  })

  test("leaves nothing to approve when its call is stopped, and can ask again", function* () {
    const waiting = toolFor(paying, { wait: "1 hour" })
    const call = yield* Effect.forkChild(waiting.call(payout))
    const first = yield* opened
    yield* Fiber.interrupt(call)
    expect(yield* ApprovalLedger.status(first)).toMatchObject({ state: "cancelled", cause: "abandoned" })

    const { requestId } = yield* toolFor(paying).call(payout)
    expect((yield* ApprovalLedger.details(first)).askedAgainAs).toBe(requestId)
    // This call only joins a request that another has answered for.
    yield* Effect.flatMap(Effect.tap(Effect.forkChild(waiting.call(payout)), Shop.pause(50)), Fiber.interrupt)
    expect(yield* state(requestId)).toBe("pending")
  })

  test("is told a pruned key's final state", function* () {
    const { call } = toolFor(paying)
    yield* Effect.all([call({ ...payout, cents: 1 }), TestClock.adjust("1 day"), ApprovalLedger.prune])
    expect(yield* call(payout)).toMatchObject({
      status: "already_executed",
      state: "succeeded",
      message: expect.stringMatching(/ran nothing.*may have differed/)
    })
  })
})
