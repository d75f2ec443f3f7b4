import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer } from "effect"
import {
  ApprovalKey,
  ApprovalLedger,
  ApprovalSigner,
  KeyProvider,
  Principal,
  QuorumEvaluator,
  Vote
} from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { TestClock } from "effect/testing"
import { randomBytes } from "node:crypto"
import { onEachEngine } from "../support/engines.ts"
import {
  approvedRefund,
  codeOf,
  executeRefund,
  finance,
  openRefund,
  outcomeOf,
  person,
  range,
  Refund,
  refund,
  refundPolicy,
  role,
  servicesAt,
  stateOf,
  submitVote,
  support,
  voteOn
} from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"

onEachEngine("votes", (newPlace) => {
  const test = (name, body, options) =>
    it.effect(name, () => Effect.provide(Effect.gen(body), servicesAt(newPlace(), options)))

  test("build up a status, days apart, and are the same when submitted again", function* () {
    const request = yield* openRefund({ expiresIn: "4 days" })
    const vote = yield* voteOn(request, "user-1", finance)
    const first = yield* ApprovalLedger.submit(vote)
    expect(first).toEqual({
      request,
      state: "pending",
      since: 0,
      votes: [
        { decision: "approve", reviewer: person("user-1"), reviewerRole: finance, keyId: "default", issuedAt: 0 }
      ],
      approvedCount: 1,
      requiredCount: 2,
      openRoles: [support],
      idempotencyKey: expect.stringMatching(/^sha256:/)
    })
    yield* TestClock.adjust("3 days")
    for (const again of [Vote.serialize(vote), JSON.parse(Vote.serialize(vote))]) {
      expect(yield* ApprovalLedger.submit(again)).toEqual(first)
    }
    expect(yield* submitVote(request, "user-2", support)).toMatchObject({
      state: "approved",
      since: 259_200,
      openRoles: []
    })
    expect(yield* ApprovalLedger.history(request.id)).toEqual([
      { event: "opened", at: 0, by: person("agent") },
      { event: "approval_recorded", at: 0, by: person("user-1"), role: finance, keyId: "default" },
      { event: "approval_recorded", at: 259_200, by: person("user-2"), role: support, keyId: "default" },
      { event: "approved", at: 259_200 }
    ])
    yield* executeRefund(request)
    expect((yield* ApprovalLedger.submit(vote)).state).toBe("succeeded")
  })

  test("count for nothing when forged or edited", function* () {
    const [request, other] = [yield* openRefund(), yield* openRefund()]
    const json = JSON.parse(Vote.serialize(yield* voteOn(request, "user-1", finance, "deny")))
    const edits = [
      { decision: "approve" },
      { reviewer: person("user-2") },
      { reviewer_role: support },
      { request_id: other.id },
      { issued_at: 1 },
      { signature: "" }
    ]
    for (const edit of edits) {
      expect(yield* Effect.flip(ApprovalLedger.submit({ ...json, ...edit }))).toMatchObject({
        code: "invalid_signature",
        field: "vote"
      })
    }
    const Forger = Layer.provide(ApprovalSigner.layer(), KeyProvider.layerKey(randomBytes(32)))
    expect(yield* codeOf(Effect.provide(submitVote(request, "user-1", finance), Forger))).toBe("invalid_signature")
    expect(yield* ApprovalLedger.history(request.id)).toHaveLength(1)
  })

  test("are not shared by two requests with equal arguments", function* () {
    const [first, second] = [yield* approvedRefund(), yield* openRefund()]
    expect(second.actionDigest).toBe(first.actionDigest)
    expect(yield* outcomeOf(executeRefund(second))).toBe("wrong_state pending")
  })

  test(
    "fail with a reason and write nothing when ineligible",
    function* () {
      const request = yield* openRefund({ requesterRole: `${support}@2.0.0` })
      const stranger = { reviewer: yield* Principal.pseudonym(randomBytes(32), "agent"), reviewerRole: finance }
      for (const decision of ["approve", "deny"]) {
        const votes = {
          OwnRequest: voteOn(request, "agent", finance, decision),
          OtherSecret: Vote[decision](Refund, refund, request, stranger),
          OtherRequest: voteOn({ ...request, expiresAt: 5 }, "user-1", finance, decision),
          RoleNotAllowed: voteOn(request, "user-1", `${finance}@1.0.0`, decision),
          RoleExcluded: voteOn(request, "user-1", support, decision)
        }
        if (decision === "deny") delete votes.RoleExcluded
        for (const [reason, vote] of Object.entries(votes)) {
          expect(yield* outcomeOf(Effect.flatMap(vote, ApprovalLedger.submit))).toBe(`ineligible_vote ${reason}`)
        }
      }
      expect(yield* outcomeOf(submitVote(request, "user-1", role("intern")))).toBe("ineligible_vote RoleExcluded")
      expect(yield* ApprovalLedger.history(request.id)).toEqual([
        { event: "opened", at: 0, by: person("agent"), role: `${support}@2.0.0` }
      ])
      expect((yield* submitVote(request, "user-1", support, "deny")).state).toBe("denied")
    },
    {
      policies: [
        {
          ...refundPolicy,
          requiredCount: 1,
          allowedReviewerRoles: [finance, support, role("intern")],
          excludedRequesterRoles: [role("intern")]
        }
      ]
    }
  )

  test("count a person once, in whichever of their roles helps, whatever the signers' clocks say", function* () {
    yield* setSeconds(9_000_000)
    const request = yield* openRefund()
    const signedAt = (seconds, ...args) =>
      Effect.andThen(setSeconds(seconds), voteOn(request, ...args)).pipe(
        Effect.tap(setSeconds(9_000_000)),
        Effect.flatMap(ApprovalLedger.submit)
      )
    yield* signedAt(99_000_000, "user-1", finance)
    expect(yield* signedAt(0, "user-1", support)).toMatchObject({
      state: "pending",
      approvedCount: 1,
      openRoles: [finance, support]
    })
    expect((yield* signedAt(0, "user-2", finance)).state).toBe("approved")
    expect((yield* signedAt(1, "user-1", finance)).state).toBe("approved")
  })

  test("let one denial win in any order, and record a second", function* () {
    const ballots = [
      ["user-1", finance],
      ["user-2", support]
    ]
    for (const position of range(3)) {
      const request = yield* openRefund()
      const ordered = ballots.toSpliced(position, 0, ["user-3", support, "deny"])
      const outcomes = yield* Effect.forEach(ordered, (ballot) => outcomeOf(submitVote(request, ...ballot)))
      expect(outcomes).toEqual(range(3).map((index) => (index > position ? "wrong_state denied" : "ok")))
      expect(yield* outcomeOf(executeRefund(request))).toBe("wrong_state denied")
      expect(yield* submitVote(request, "user-4", finance, "deny")).toMatchObject({
        state: "denied",
        approvedCount: position,
        openRoles: []
      })
      const events = (yield* ApprovalLedger.history(request.id)).map(({ event }) => event)
      expect(events.slice(-3)).toEqual(["denial_recorded", "denied", "denial_recorded"])
    }
  })

  const keys = new Map([["default", TestApprovals.key]])
  const rotating = KeyProvider.layer((id) =>
    keys.get(id) === "down" ? Effect.fail("down") : Effect.succeed(keys.get(id))
  )
  const withSecondKey = Effect.provide(ApprovalSigner.layer({ keyId: "second" }))
  const approvedWithTwoKeys = Effect.gen(function* () {
    keys.set("second", randomBytes(32))
    const request = yield* openRefund()
    yield* submitVote(request, "user-1", finance)
    yield* withSecondKey(submitVote(request, "user-2", support))
    return request
  })

  test(
    "are void once their key is removed, replaced or limited, which returns the request to pending",
    function* () {
      for (const replace of [
        () => undefined,
        () => randomBytes(32),
        (key) => Effect.runSync(ApprovalKey.hmac(key, { roles: [finance] }))
      ]) {
        const request = yield* approvedWithTwoKeys
        keys.set("second", replace(keys.get("second")))
        const inbox = ApprovalLedger.inbox({ reviewer: person("user-3"), roles: [support] })
        for (const page of [yield* inbox, yield* ApprovalLedger.list({ state: "pending" })]) {
          expect(page.items.map((item) => item.request.id)).toEqual([request.id])
        }
        expect((yield* ApprovalLedger.list({ state: "approved" })).items).toEqual([])
        expect(yield* stateOf(request)).toBe("pending")
        const waiting = yield* Effect.forkChild(ApprovalLedger.awaitDecision(request.id))
        expect(yield* outcomeOf(executeRefund(request))).toBe("wrong_state pending")
        expect(yield* ApprovalLedger.status(request.id)).toMatchObject({
          state: "pending",
          approvedCount: 1,
          openRoles: [support]
        })
        expect((yield* ApprovalLedger.history(request.id)).slice(-2)).toEqual([
          { event: "approval_voided", at: 0, by: person("user-2"), role: support, keyId: "second" },
          { event: "pending", at: 0 }
        ])
        expect(waiting.pollUnsafe()).toBeUndefined()
        yield* submitVote(request, "user-2", support)
        expect((yield* Fiber.join(waiting)).state).toBe("approved")
        expect(yield* outcomeOf(executeRefund(request))).toBe("ok")
      }
    },
    { keys: rotating }
  )

  test(
    "fall back to a person's earlier approval when the later one is void, and return with their key",
    function* () {
      const request = yield* approvedWithTwoKeys
      const second = keys.get("second")
      yield* withSecondKey(submitVote(request, "user-1", support))
      keys.delete("second")
      expect((yield* submitVote(request, "user-3", support)).state).toBe("approved")
      keys.set("second", second)
      expect(yield* outcomeOf(executeRefund(request))).toBe("ok")
      expect((yield* ApprovalLedger.history(request.id)).at(-3).event).toBe("approval_restored")
    },
    { keys: rotating }
  )

  test(
    "count again when one is submitted again after its key has returned",
    function* () {
      const second = keys.set("second", randomBytes(32)).get("second")
      const request = yield* openRefund()
      const first = yield* withSecondKey(voteOn(request, "user-1", finance))
      yield* ApprovalLedger.submit(first)
      keys.delete("second")
      const pending = yield* submitVote(request, "user-2", support)
      expect(pending.state).toBe("pending")
      expect(yield* submitVote(request, "user-2", support)).toEqual(pending)

      keys.set("second", second)
      expect(yield* ApprovalLedger.submit(first)).toMatchObject({ state: "approved", approvedCount: 2 })

      keys.delete("second")
      yield* Effect.flip(executeRefund(request))
      yield* ApprovalLedger.cancel(request.id)
      keys.set("second", second)
      expect((yield* ApprovalLedger.submit(first)).state).toBe("cancelled")
    },
    { keys: rotating }
  )

  test(
    "are not voided by a key outage, and neither that nor a missing policy stops a denial",
    function* () {
      const request = yield* approvedWithTwoKeys
      keys.set("second", "down")
      expect(yield* outcomeOf(executeRefund(request))).toBe("key_provider_unavailable")
      expect(yield* stateOf(request)).toBe("approved")

      const changed = Effect.provide(Layer.provide(ApprovalLedger.layer(), QuorumEvaluator.layer([])))
      expect(yield* outcomeOf(changed(submitVote(yield* openRefund(), "user-3", support)))).toBe("policy_changed")
      expect((yield* changed(submitVote(request, "user-3", support, "deny"))).state).toBe("denied")
    },
    { keys: rotating }
  )
})

it.effect("one person's hundred votes hold up neither other people's nor their own denial", () =>
  Effect.gen(function* () {
    const request = yield* openRefund()
    const again = (decision) =>
      Effect.andThen(TestClock.adjust("1 second"), outcomeOf(submitVote(request, "user-1", finance, decision)))
    expect(new Set(yield* Effect.replicateEffect(again("approve"), 100))).toEqual(new Set(["ok"]))
    expect(yield* again("approve")).toBe("ineligible_vote TooManyVotes")
    expect((yield* submitVote(request, "user-2", support)).state).toBe("approved")
    expect([yield* again("deny"), yield* stateOf(request)]).toEqual(["ok", "denied"])
    const { length } = yield* ApprovalLedger.history(request.id)
    yield* again("deny")
    expect(yield* ApprovalLedger.history(request.id)).toHaveLength(length)
  }).pipe(Effect.provide(TestApprovals.layer({ policies: [refundPolicy] })))
)
