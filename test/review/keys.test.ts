import { expect } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { ApprovalLedger, Review } from "effect-approvals"
import { TestClock } from "effect/testing"
import { testOnEachEngine } from "../support/engines.ts"
import { digest, outcomeOf, range } from "../support/fixtures.ts"
import * as Shop from "../support/workflow.ts"
import { accountant, approved, ask, leader, pay, state, workflowAt } from "../support/workflow.ts"

const key = "payout/A-1009"
const other = { id: "other-agent" }

testOnEachEngine("a key", workflowAt, (test) => {
  test("gives a denied input its denial for ever, and a conflict to other people", function* () {
    const denied = yield* Effect.tap(ask({}, { key }), (id) => Review.deny(id, leader, { reason: "Too much" }))
    const smaller = yield* ask({ cents: 1 }, { key })
    expect(yield* ask({}, { key, again: true })).toBe(denied)
    for (const options of [{ requester: other }, { onBehalfOf: other }]) {
      expect(yield* outcomeOf(ask({}, { key, again: true, ...options }))).toBe("request_key_conflict")
    }
    // A smaller amount sheds no approver.
    expect(yield* ApprovalLedger.details(smaller)).toMatchObject({
      status: { state: "pending", requiredCount: 2 },
      earlier: [{ id: denied, state: "denied", reason: "Too much" }]
    })
  })

  test("opens again after an expiry or a cancellation, but only when asked to", function* () {
    const expired = yield* ask({}, { key })
    expect(yield* ask({}, { key, again: true })).toBe(expired)
    yield* TestClock.adjust("1 day")
    expect([yield* ask({}, { key }), yield* state(expired)]).toEqual([expired, "expired"])
    const cancelled = yield* Effect.tap(ask({}, { key, again: true }), (id) => ApprovalLedger.cancel(id))
    expect(yield* ask({}, { key })).toBe(cancelled)
    const last = yield* approved({}, { key, again: true })
    expect(new Set([expired, cancelled, last]).size).toBe(3)
    yield* Effect.flip(pay(last, Effect.fail("declined"), { didNothing: () => true }))
    expect([yield* ask({}, { key, again: true }), yield* outcomeOf(ask({ cents: 1 }, { key }))]).toEqual([
      last,
      "request_key_conflict"
    ])
  })

  test("has at most 10 requests, however many ask at once", function* () {
    for (const _ of range(10)) {
      const ids = yield* Effect.forEach(range(4), () => ask({}, { key, again: true }), { concurrency: 4 })
      expect(new Set(ids).size).toBe(1)
      yield* ApprovalLedger.cancel(ids[0])
    }
    expect(yield* outcomeOf(ask({}, { key, again: true }))).toBe("not_allowed TooManyRequests")
  })

  test("is scoped by its tenant, and depends on no secret", function* () {
    const ids = yield* Effect.forEach(["acme", "globex", undefined], (tenant) => ask({}, { key, tenant }))
    const keys = yield* Effect.forEach(ids, (id) =>
      Effect.map(ApprovalLedger.status(id), (status) => status.idempotencyKey)
    )
    expect(keys).toEqual(
      ["acme", "globex", undefined].map((tenant) =>
        digest(`effect-approvals.idempotency.v1\0${JSON.stringify({ key, tenant })}`)
      )
    )
    expect(yield* Shop.idsIn(ApprovalLedger.list({ tenant: "globex" }))).toEqual([ids[1]])
  })

  test(
    "is pruned whole, after keepFor, and then tells how it ended",
    function* () {
      yield* Effect.tap(ask({}, { key }), (id) => ApprovalLedger.cancel(id))
      yield* ask({}, { key: "unanswered" })
      yield* TestClock.adjust("2 hours")
      yield* pay(yield* approved({}, { key, again: true }))
      yield* TestClock.setTime((48 + 1) * 3_600_000)
      expect(yield* ApprovalLedger.prune).toBe(0)
      yield* TestClock.adjust("1 hour")
      expect(yield* ApprovalLedger.prune).toBe(2)
      yield* TestClock.adjust("1 day")
      expect(yield* ApprovalLedger.prune).toBe(1)
      const outcomes = yield* Effect.forEach([key, "unanswered"], (one) =>
        outcomeOf(ask({}, { key: one, again: true }))
      )
      expect(outcomes).toEqual(["request_pruned succeeded", "request_pruned expired"])
    },
    { keepFor: "2 days" }
  )
})

testOnEachEngine("an edit", workflowAt, (test) => {
  test("replaces the request, with the editor's approval and no other", function* () {
    const options = { key, tenant: "acme", onBehalfOf: other, context: { summary: "Arrived broken" } }
    const original = yield* Effect.tap(ask({ note: "a" }, options), (id) =>
      Review.approve(id, { ...accountant, tenant: "acme" })
    )
    yield* TestClock.adjust("1 hour")
    const { request, ...status } = yield* Review.edit(
      original,
      { ...leader, tenant: "acme" },
      { cents: 1, note: undefined }
    )
    const before = yield* ApprovalLedger.status(original)
    expect(before).toMatchObject({ state: "cancelled", cause: "replaced", replacedBy: request.id })
    expect(status).toMatchObject({
      state: "pending",
      approvedCount: 1,
      requiredCount: 2,
      replaces: original,
      idempotencyKey: before.idempotencyKey
    })
    expect(request).toMatchObject({
      tenant: "acme",
      expiresAt: 86_400,
      actionClass: "tiny",
      onBehalfOf: before.request.onBehalfOf
    })
    const { context, editedFrom, input, requester } = yield* ApprovalLedger.details(request.id)
    expect([input, editedFrom.cents, context, requester.name]).toEqual([
      { order: "A-1009", cents: 1 },
      5000,
      options.context,
      "Support agent"
    ])
    expect([yield* ask({ note: "a" }, options), yield* ask({ cents: 1 }, options)]).toEqual([request.id, request.id])
    expect(yield* outcomeOf(pay(original, undefined, {}, { note: "a" }))).toBe("wrong_state cancelled")
  })

  test("is followed by a denial and a cancellation, and named to any other vote", function* () {
    for (const [end, ending] of [
      [(id) => Review.deny(id, accountant), "denied"],
      [ApprovalLedger.cancel, "cancelled"]
    ]) {
      const original = yield* ask({}, { key: ending })
      const middle = (yield* Review.edit(original, leader, { cents: 6000 })).request.id
      const live = (yield* Review.edit(middle, leader, { cents: 7000 })).request.id
      for (const vote of [
        Review.approve(middle, leader),
        Review.approve(original, accountant),
        Review.edit(original, leader, { cents: 1 })
      ]) {
        expect(yield* Effect.flip(vote)).toMatchObject({ code: "wrong_state", replacedBy: live })
      }
      expect(yield* end(original)).toMatchObject({ state: ending, request: { id: live } })
      expect(yield* ask({}, { key: ending })).toBe(live)
    }
  })

  test("that is refused changes nothing", function* () {
    yield* Review.deny(yield* ask({ cents: 9000 }, { key }), leader)
    const id = yield* ask({}, { key })
    yield* ApprovalLedger.revoke({ id: "gone" }, { by: Shop.operator })
    const edits = [
      [leader, { order: "B" }, "not_allowed NotEditable"],
      [leader, { cents: 1.5 }, "invalid_input"],
      [leader, { cents: 9000 }, "not_allowed InputWasDenied"],
      [{ ...leader, id: "agent" }, { cents: 1 }, "ineligible_vote OwnRequest"],
      [{ ...leader, id: "gone" }, { cents: 1 }, "ineligible_vote Revoked"]
    ]
    for (const [reviewer, changes, outcome] of edits)
      expect(yield* outcomeOf(Review.edit(id, reviewer, changes))).toBe(outcome)
    expect(yield* Shop.events(id)).toEqual(["opened"])
    expect(yield* Review.edit(id, leader, { cents: 5000 })).toMatchObject({ request: { id }, approvedCount: 1 })
  })

  test("wins or loses whole against another edit, and against the start", function* (place) {
    const elsewhere = Effect.provide(yield* Layer.build(workflowAt(place)))
    for (const _ of range(5)) {
      const id = yield* approved()
      const rivals = [
        Review.edit(id, leader, { cents: 6000 }),
        elsewhere(Review.edit(id, accountant, { cents: 7000 })),
        elsewhere(pay(id))
      ]
      expect(
        (yield* Effect.forEach(rivals, outcomeOf, { concurrency: 3 })).filter((outcome) => outcome === "ok")
      ).toHaveLength(1)
    }
  })
})
