import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Action, ApprovalLedger, Review } from "effect-approvals"
import { TestClock } from "effect/testing"
import { testOnEachEngine } from "../support/engines.ts"
import { finance, outcomeOf, role } from "../support/fixtures.ts"
import * as Shop from "../support/workflow.ts"
import {
  accountant,
  approved,
  ask,
  idsIn,
  lead,
  leader,
  pay,
  state,
  withPolicy,
  workflowAt
} from "../support/workflow.ts"

const legal = role("legal")
const lawyer = { id: "legal-1", roles: [legal] }
const large = (form) => ({ policies: withPolicy({ actionClass: "large", ...form }) })
const stricter = large({ groups: [{ roles: [lead] }, { roles: [finance] }, { roles: [legal] }] })

testOnEachEngine("policies", workflowAt, (test) => {
  test("count a person once over all their roles, in every order", function* () {
    const ballots = [
      { id: "a", roles: [lead] },
      { id: "b", roles: [finance] },
      { id: "a", roles: [finance] }
    ]
    for (const order of ["012", "021", "102", "120", "201", "210"]) {
      const id = yield* ask()
      const counts = yield* Effect.forEach([...order], (at) =>
        Effect.map(Review.approve(id, ballots[at]), (status) => status.approvedCount)
      )
      expect([counts, yield* state(id)]).toEqual([counts.toSorted(), "approved"])
    }
    expect(yield* Review.approve(yield* ask(), { id: "a", roles: [lead, finance] })).toMatchObject({
      state: "pending",
      approvedCount: 1
    })
  })

  test(
    "demand every group",
    function* () {
      const id = yield* ask()
      yield* Review.approve(id, accountant)
      expect(yield* Review.approve(id, lawyer)).toMatchObject({ state: "pending", openRoles: [lead] })
      expect((yield* ApprovalLedger.details(id)).needs).toEqual([{ roles: [lead], count: 1 }])
      expect((yield* Review.approve(id, leader)).state).toBe("approved")
    },
    large({ groups: [{ roles: [lead] }, { roles: [finance, legal] }] })
  )

  test("let an action without approval run once, and record it", function* () {
    const id = yield* ask({ cents: 1 })
    const run = outcomeOf(pay(id, undefined, {}, { cents: 1 }))
    expect([yield* run, yield* run]).toEqual(["ok", "wrong_state succeeded"])
    expect(yield* Shop.events(id)).toEqual(["opened", "approved", "executing", "succeeded"])
  })

  test("run what was approved after a deploy allows another role", function* (place) {
    const id = yield* approved()
    const wider = large({ groups: [{ roles: [lead] }, { roles: [finance, legal] }] })
    expect(yield* Effect.provide(pay(id), workflowAt(place, wider))).toBe("paid")
  })

  test("ask for more under a stricter policy, and release nothing under a looser one", function* (place) {
    const [full, half] = [yield* approved(), yield* Effect.tap(ask(), (id) => Review.approve(id, leader))]
    yield* Effect.gen(function* () {
      expect(yield* ApprovalLedger.status(full)).toMatchObject({
        state: "pending",
        approvedCount: 2,
        requiredCount: 3,
        openRoles: [legal]
      })
      expect(yield* idsIn(Review.inbox(lawyer))).toEqual([full, half])
      expect(yield* outcomeOf(pay(full))).toBe("wrong_state pending")
      yield* Review.approve(full, lawyer)
      expect(yield* pay(full)).toBe("paid")
    }).pipe(Effect.provide(workflowAt(place, stricter)))
    expect(yield* ApprovalLedger.status(full)).toMatchObject({ state: "succeeded", approvedCount: 3, requiredCount: 3 })
    yield* Effect.gen(function* () {
      expect(yield* outcomeOf(pay(half))).toBe("wrong_state pending")
      expect(yield* idsIn(Review.inbox(accountant))).toEqual([half])
      expect((yield* Review.edit(half, leader, { cents: 6000 })).state).toBe("pending")
    }).pipe(Effect.provide(workflowAt(place, large({ withoutApproval: true }))))
  })

  test("block a request whose class has none, and say so, but let it be denied", function* (place) {
    const id = yield* approved()
    yield* Effect.gen(function* () {
      expect(yield* ApprovalLedger.status(id)).toMatchObject({ state: "pending", blocked: "no_policy", openRoles: [] })
      expect([yield* outcomeOf(pay(id)), yield* idsIn(Review.inbox({ ...leader, id: "other" }))]).toEqual([
        "policy_changed",
        []
      ])
      expect(yield* Review.get(id, leader)).toMatchObject({ whyNot: "NoPolicy", canDeny: true })
      expect((yield* Review.deny(id, leader)).state).toBe("denied")
      expect(yield* outcomeOf(ask())).toBe("unknown_action_class")
    }).pipe(Effect.provide(workflowAt(place, { policies: Shop.policies.slice(0, 2) })))
  })

  test("of a class that execute finds later bind the request for good", function* () {
    const id = yield* Effect.tap(ask({ cents: 100 }), (one) => Review.approve(one, leader))
    const Stricter = Action.define("payout", Shop.Payout.schema, { actionClass: "large" })
    expect(yield* outcomeOf(ApprovalLedger.execute(Stricter, { ...Shop.payout, cents: 100 }, id, Effect.succeed))).toBe(
      "wrong_state pending"
    )
    expect(yield* outcomeOf(pay(id, undefined, {}, { cents: 100 }))).toBe("wrong_state pending")
    expect(yield* idsIn(Review.inbox(accountant))).toEqual([id])
    expect((yield* ApprovalLedger.history(id)).slice(-2)).toEqual([
      { event: "class_added", at: 0, actionClass: "large" },
      { event: "pending", at: 0 }
    ])
  })

  test("refuse a request that could never be approved, without spending its key", function* () {
    expect(yield* outcomeOf(ask({}, { key: "k", requesterRole: `${lead}@2.0.0` }))).toBe("not_allowed NeverApprovable")
    expect(yield* state(yield* ask({}, { key: "k" }))).toBe("pending")
  })

  test(
    "delay from the last approval that is needed, among those valid now",
    function* () {
      expect(yield* outcomeOf(ask({}, { expiresIn: "100 seconds" }))).toBe("not_allowed DelayOutlastsRequest")
      const id = yield* ask()
      for (const reviewer of [leader, accountant, { ...accountant, id: "finance-2" }]) {
        yield* TestClock.adjust("10 seconds")
        yield* Review.approve(id, reviewer)
      }
      expect(yield* ApprovalLedger.awaitDecision(id)).toMatchObject({ state: "scheduled", notBefore: 120 })
      yield* TestClock.setTime(120_000)
      expect([
        yield* idsIn(ApprovalLedger.list({ state: "approved" })),
        yield* idsIn(ApprovalLedger.list({ state: "scheduled" }))
      ]).toEqual([[id], []])
      yield* ApprovalLedger.revoke(accountant, { by: Shop.operator })
      expect(yield* ApprovalLedger.status(id)).toMatchObject({ state: "scheduled", notBefore: 130 })
      expect(yield* idsIn(ApprovalLedger.list({ state: "scheduled" }))).toEqual([id])
      yield* TestClock.setTime(129_999)
      expect(yield* outcomeOf(pay(id))).toBe("wrong_state scheduled")
      yield* TestClock.setTime(130_000)
      expect(yield* pay(id)).toBe("paid")
    },
    large({ groups: [{ roles: [lead] }, { roles: [finance] }], delay: "100 seconds" })
  )
})
