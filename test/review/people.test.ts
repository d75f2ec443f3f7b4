import { expect, it } from "@effect/vitest"
import { Effect, Layer, Option, Redacted, Schema } from "effect"
import { Action, ApprovalLedger, Principal, Review, Vote } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { TestClock } from "effect/testing"
import { Internals } from "../../src/request/internal/Ledger.ts"
import { rawSql, testOnEachEngine } from "../support/engines.ts"
import * as Fixture from "../support/fixtures.ts"
import { finance, outcomeOf, range, role } from "../support/fixtures.ts"
import * as Shop from "../support/workflow.ts"
import {
  accountant,
  approved,
  ask,
  idsIn,
  lead,
  leader,
  operator,
  pay,
  state,
  workflowAt
} from "../support/workflow.ts"

const by = operator

testOnEachEngine("a reviewer", workflowAt, (test) => {
  test("has the pseudonym that Principal gives, and cannot vote on their own request or one made for them", function* () {
    const id = yield* ask({}, { onBehalfOf: { id: "Kim@example.org" } })
    expect((yield* ApprovalLedger.status(id)).request.onBehalfOf).toBe(
      yield* Principal.pseudonym(Shop.secret, "kim@example.org")
    )
    for (const own of [
      { id: "agent", roles: [lead] },
      { id: "kim@EXAMPLE.org", roles: [lead] }
    ]) {
      expect(yield* Effect.forEach([Review.approve(id, own), Review.deny(id, own)], outcomeOf)).toEqual(
        range(2).map(() => "ineligible_vote OwnRequest")
      )
      expect(yield* Review.get(id, own)).toMatchObject({
        canApprove: false,
        canDeny: false,
        whyNot: "OwnRequest",
        editable: []
      })
      expect(yield* idsIn(Review.inbox(own))).toEqual([])
    }
    expect(yield* outcomeOf(ask({}, { onBehalfOf: Fixture.person("under another secret") }))).toBe("invalid_pseudonym")
  })

  test("sees only their tenant's requests, in classes where they hold a role", function* () {
    const [acme, none, small] = [yield* ask({}, { tenant: "acme" }), yield* ask(), yield* ask({ cents: 100 })]
    const cases = [
      [{ ...leader, tenant: "acme" }, [acme]],
      [{ ...leader, tenant: "globex" }, []],
      [leader, [none, small]],
      [{ ...accountant, roles: [finance, "everyone"] }, [none]],
      [{ id: "intern", roles: [role("intern")] }, []]
    ]
    for (const [reviewer, visible] of cases) {
      expect([yield* idsIn(Review.inbox(reviewer)), yield* idsIn(Review.recent(reviewer))]).toEqual([
        visible,
        visible.toReversed()
      ])
      for (const id of [acme, none, small].filter((one) => !visible.includes(one))) {
        const calls = [
          Review.get(id, reviewer),
          Review.approve(id, reviewer),
          Review.deny(id, reviewer),
          Review.edit(id, reviewer, {})
        ]
        expect(new Set(yield* Effect.forEach(calls, outcomeOf))).toEqual(new Set(["unknown_request"]))
      }
    }
  })

  test("has an inbox of what they can help with, most urgent first, in pages", function* () {
    const ids = yield* Effect.forEach(range(7), (index) =>
      ask({ cents: index % 2 ? 100 : 5000 }, { expiresIn: `${10 - index} hours` })
    )
    yield* Review.approve(ids[0], { ...leader, id: "lead-2" })
    yield* Review.approve(ids[2], accountant)
    yield* TestClock.adjust("4 hours")
    const first = yield* Review.inbox(leader, { limit: 3 })
    expect(first.items).toMatchObject(
      [5, 4, 3].map((at) => ({ request: { id: ids[at] }, action: "payout", requester: Shop.agent }))
    )
    expect(yield* Review.inbox(leader, { cursor: first.cursor })).toMatchObject({
      items: [2, 1].map((at) => ({ request: { id: ids[at] } })),
      cursor: undefined
    })
    expect(yield* idsIn(ApprovalLedger.inbox({ reviewer: accountant, roles: [finance, lead] }))).toEqual(
      [5, 4, 3, 1, 0].map((at) => ids[at])
    )
  })

  test("changes nothing by deciding twice, and is shown with their name and reason", function* () {
    const id = yield* ask({}, { context: { summary: "Broken", conversation: "c-1" } })
    for (const _ of range(2))
      yield* Effect.andThen(Review.approve(id, leader, { reason: "Fine" }), TestClock.adjust("1 second"))
    expect(yield* Review.get(id, leader)).toMatchObject({
      whyNot: "AlreadyApproved",
      canDeny: true,
      summary: "Broken",
      editable: ["cents", "note"]
    })
    for (const _ of range(2))
      yield* Effect.andThen(Review.deny(id, accountant, { reason: "No" }), TestClock.adjust("1 second"))
    const details = yield* ApprovalLedger.details(id)
    expect(details).toMatchObject({
      url: `${Shop.reviewUrl}/requests/${id}`,
      reason: "No",
      votes: [
        { id: "lead-1", name: "Lead one", reason: "Fine", decision: "approve" },
        { name: "Finance one", reason: "No", decision: "deny" }
      ]
    })
    expect(yield* Schema.decodeEffect(ApprovalLedger.Details)(details, { onExcessProperty: "error" })).toEqual(details)
    expect(JSON.stringify(yield* Review.get(id, leader))).not.toContain("c-1")
  })

  test("can deny, but not approve, after a deploy has changed the schema", function* (place) {
    const id = yield* ask()
    const Changed = Action.define("payout", Schema.Struct({ ...Shop.Payout.schema.fields, iban: Schema.String }), {
      actionClass: "large"
    })
    const deployed = (actions) => Effect.provide(workflowAt(place, { actions }))
    expect(yield* deployed([Changed])(outcomeOf(Review.approve(id, leader)))).toBe("action_mismatch")
    expect(yield* deployed([])(outcomeOf(Review.approve(id, leader)))).toBe("not_allowed UnknownAction")
    expect(yield* deployed([Changed])(Review.get(id, leader))).toMatchObject({
      whyNot: "ActionChanged",
      input: Shop.payout
    })
    expect((yield* deployed([Changed])(Review.deny(id, leader))).state).toBe("denied")
  })
})

testOnEachEngine("a revocation", workflowAt, (test) => {
  test("voids approvals of open requests for good, and refuses new ones until a reinstatement", function* (place) {
    const elsewhere = Effect.provide(yield* Layer.build(workflowAt(place)))
    const [done, open, unseen] = [yield* Effect.tap(approved(), (id) => pay(id)), yield* approved(), yield* ask()]
    yield* elsewhere(ApprovalLedger.revoke(leader, { by }))
    expect([
      yield* state(open),
      yield* outcomeOf(pay(open)),
      (yield* ApprovalLedger.status(done)).approvedCount
    ]).toEqual(["pending", "wrong_state pending", 2])
    expect((yield* Shop.events(open)).slice(-2)).toEqual(["approval_voided", "pending"])
    expect([yield* idsIn(Review.inbox({ ...leader, id: "lead-2" })), yield* idsIn(Review.inbox(leader))]).toEqual([
      [open, unseen],
      []
    ])
    expect(yield* outcomeOf(Review.approve(open, leader))).toBe("ineligible_vote Revoked")
    expect((yield* Review.deny(unseen, leader)).state).toBe("denied")

    yield* elsewhere(ApprovalLedger.reinstate(leader, { by }))
    expect(yield* state(open)).toBe("pending")
    yield* Review.approve(open, leader)
    expect(yield* pay(open)).toBe("paid")
  })

  test("is not undone by sending the old vote again", function* () {
    const id = yield* Effect.tap(ask(), (one) => Review.approve(one, accountant))
    const reviewer = yield* Principal.pseudonym(Shop.secret, "lead-1")
    const vote = yield* Vote.approve(Shop.Payout, Shop.payout, (yield* ApprovalLedger.status(id)).request, {
      reviewer,
      reviewerRole: lead,
      reason: "Fine"
    })
    expect((yield* ApprovalLedger.submit(vote)).state).toBe("approved")
    yield* Effect.andThen(ApprovalLedger.revoke(reviewer, { by }), ApprovalLedger.reinstate(reviewer, { by }))
    expect((yield* ApprovalLedger.submit(vote)).state).toBe("pending")
  })

  test("holds in its tenant, or without one in all", function* () {
    const ids = yield* Effect.forEach(["acme", "globex", undefined], (tenant) => approved({}, { tenant }))
    yield* ApprovalLedger.revoke(leader, { by, tenant: "acme" })
    expect(yield* Effect.forEach(ids, state)).toEqual(["pending", "approved", "approved"])
    yield* ApprovalLedger.revoke(accountant, { by })
    expect(yield* Effect.forEach(ids, state)).toEqual(["pending", "pending", "pending"])
  })

  test("stops a start that had already checked its votes, even if nothing has recorded it in the request", function* (place) {
    const other = (yield* Layer.build(workflowAt(place))).mapUnsafe.get(ApprovalLedger.ApprovalLedger.key)[Internals]
    const { store } = (yield* ApprovalLedger.ApprovalLedger)[Internals]
    const id = yield* approved()
    const who = { pseudonyms: [yield* Principal.pseudonym(Shop.secret, "lead-1")] }
    const { append } = store
    store.append = (step) => (
      (store.append = append),
      Effect.andThen(other.store.revocations.append({ isRevoked: true, who, by: who }), append(step))
    )
    expect(yield* outcomeOf(pay(id))).toBe("wrong_state pending")
  })

  test("is read afresh by a process whose database was restored under it", function* (place) {
    const id = yield* approved()
    yield* Effect.andThen(ApprovalLedger.revoke({ id: "forgotten" }, { by }), state(id))
    yield* rawSql(place, "DELETE FROM approval_revocations")
    yield* Effect.provide(ApprovalLedger.revoke(leader, { by }), workflowAt(place))
    expect(yield* outcomeOf(pay(id))).toBe("wrong_state pending")
  })
})

it.effect("Review hides Redacted values, and says where", () => {
  const Secret = Schema.Redacted(Schema.String)
  const Login = Action.define(
    "small",
    Schema.Struct({ user: Schema.String, pin: Secret, more: Schema.ReadonlyMap(Schema.String, Schema.Option(Secret)) })
  )
  const input = { user: "kim", pin: Redacted.make("4711"), more: new Map([["a", Option.some(Redacted.make("4712"))]]) }
  return Effect.gen(function* () {
    const { id } = yield* ApprovalLedger.open(Login, input, { requester: Shop.agent, expiresIn: "1 day" })
    const view = yield* Review.get(id, leader)
    expect(view.input).toEqual({ user: "kim", pin: "<redacted>", more: [["a", { _tag: "Some", value: "<redacted>" }]] })
    expect(view.redacted.input).toEqual([["pin"], ["more", 0, 1, "value"]])
    expect((yield* ApprovalLedger.details(id)).input.pin).toBe("4711")
    const shown = [view, yield* Review.inbox(leader), yield* Review.approve(id, leader), yield* Review.deny(id, leader)]
    expect(JSON.stringify(shown)).not.toContain(yield* Login.digest(input))
  }).pipe(Effect.provide(TestApprovals.layer({ policies: Shop.policies, actions: [Login] })))
})

it.effect("a request takes 1,000 votes, and then still a denial", () =>
  Effect.gen(function* () {
    const request = yield* Fixture.openRefund()
    for (const index of range(1000)) yield* Fixture.submitVote(request, `user-${index}`, finance)
    expect(yield* outcomeOf(Fixture.submitVote(request, "one more", finance))).toBe("ineligible_vote TooManyVotes")
    expect((yield* Fixture.submitVote(request, "one more", finance, "deny")).state).toBe("denied")
  }).pipe(Effect.provide(TestApprovals.layer({ policies: [Fixture.refundPolicy] })))
)
