import { describe, expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { QuorumDecision, QuorumEvaluator, QuorumPolicy } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { authorize, codeOf, expected, finance, refundPolicy, role, support } from "../support/fixtures.ts"

const under = (policy) => Effect.provide(TestApprovals.layer({ policies: [{ ...refundPolicy, ...policy }] }))
const evaluate = (authorizations, options) =>
  QuorumEvaluator.evaluate({
    ...expected,
    actionClass: "refund",
    requesterRole: role("agent"),
    authorizations,
    ...options
  })
const [v1, v2] = [`${finance}@1.0.0`, `${finance}@2.0.0`]

describe("versions of one role", () => {
  it.effect("cannot make a policy feasible", () =>
    Effect.gen(function* () {
      const make = (options) => codeOf(QuorumPolicy.make({ ...refundPolicy, ...options }))
      expect(yield* make({ allowedReviewerRoles: [v1, v2] })).toBe("impossible_quorum")
      expect(yield* make({ allowedReviewerRoles: [v1, support], excludedRequesterRoles: [v2] })).toBe(
        "impossible_quorum"
      )
    })
  )

  it.effect("count once, and do not get a requester past exclusion", () =>
    Effect.gen(function* () {
      const both = [yield* authorize(v1), yield* authorize(v2)]
      expect(yield* evaluate(both)).toMatchObject({ approvedCount: 1, satisfied: false })
      expect(yield* evaluate(both, { requesterRole: `${finance}@3.0.0` })).toMatchObject({ approvedCount: 0 })
    }).pipe(under({ allowedReviewerRoles: [v1, v2, support] }))
  )
})

describe("QuorumEvaluator", () => {
  it.effect("counts only a live authorization from a verifier", () =>
    Effect.gen(function* () {
      const real = yield* authorize(finance)
      const { consumedAt, expiresAt, receipt, reviewerRole } = real
      const fields = { receipt, reviewerRole, consumedAt, expiresAt }
      const fakes = [
        receipt,
        JSON.parse(JSON.stringify(real)),
        { ...real },
        fields,
        structuredClone(real),
        Object.create(Object.getPrototypeOf(real)),
        Object.create(real),
        new Proxy(real, {}),
        new real.constructor(fields),
        null
      ]
      for (const fake of fakes) expect(yield* codeOf(evaluate([real, fake]))).toBe("invalid_authorization")
      expect(yield* codeOf(evaluate(real))).toBe("invalid_authorization")
      expect((yield* evaluate([real])).approvedCount).toBe(1)
    }).pipe(under())
  )

  it.effect("takes replayed digests as an array or a Set, but not as an iterator that a retry would find empty", () =>
    Effect.gen(function* () {
      const real = yield* authorize(finance)
      const used = new Set([real.receipt.tokenDigest])
      expect((yield* evaluate([real], { replayedReceiptDigests: used })).approvedCount).toBe(0)
      expect(yield* codeOf(evaluate([real], { replayedReceiptDigests: used.keys() }))).toBe("invalid_options")
    }).pipe(under())
  )

  it.effect("takes a made policy, and computes its digest again", () =>
    Effect.gen(function* () {
      const policy = yield* QuorumPolicy.make(refundPolicy)
      expect(policy).toMatchObject({ distinctRoles: true, excludedRequesterRoles: [] })
      expect((yield* under(policy)(evaluate([]))).policyDigest).toBe(policy.digest)
      expect((yield* under({ ...policy, requiredCount: 1 })(evaluate([]))).policyDigest).not.toBe(policy.digest)
    })
  )

  it.effect("gives decisions that go through their Schema and serialize with sorted keys", () =>
    Effect.gen(function* () {
      for (const roles of [[finance], [finance, support]]) {
        const decision = yield* evaluate(yield* Effect.forEach(roles, (one) => authorize(one)))
        const json = JSON.parse(QuorumDecision.serialize(decision))
        expect(Object.keys(json)).toEqual(Object.keys(json).sort())
        expect(yield* Schema.encodeEffect(QuorumDecision.schema)(decision)).toEqual(json)
        expect(yield* Schema.decodeEffect(QuorumDecision.schema)(json)).toEqual(decision)
      }
    }).pipe(under())
  )
})
