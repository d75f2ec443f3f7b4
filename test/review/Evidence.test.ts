import { expect, it } from "@effect/vitest"
import { Effect, Redacted, Schema } from "effect"
import { Action, ApprovalKey, ApprovalLedger, ApprovalSigner, Evidence, KeyProvider, Review } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { generateKeyPairSync } from "node:crypto"
import { signedTextOf } from "../../src/review/internal/evidenceFormat.ts"
import { sign } from "../../src/keys/internal/Key.ts"
import { testOnEachEngine } from "../support/engines.ts"
import { codeOf, mutate, range, seeded } from "../support/fixtures.ts"
import * as Shop from "../support/workflow.ts"
import { accountant, approved, ask, leader, operator, pay, Payout, policies, workflowAt } from "../support/workflow.ts"
import { verifyIndependently } from "./independentVerifier.ts"

const reportOf = Effect.fnUntraced(function* (id, options) {
  const [document, keys] = [yield* Evidence.make(id, options), yield* Evidence.publicKeys]
  const report = yield* Evidence.verify(JSON.stringify(document), keys)
  expect(verifyIndependently(JSON.stringify(document), keys)).toBe(report.verdict)
  return report
})

const completed = Effect.gen(function* () {
  const id = yield* ask({ note: "é\u2028" }, { tenant: "acme", onBehalfOf: { id: "user" } })
  yield* Review.approve(id, { ...leader, tenant: "acme" }, { reason: "Checked" })
  yield* Review.approve(id, { ...accountant, tenant: "acme" })
  yield* pay(id, undefined, {}, { note: "é\u2028" })
  return id
})

testOnEachEngine("evidence", workflowAt, (test) => {
  test("proves the input, the people and their reasons, and keeps apart what is only stated", function* () {
    expect(yield* reportOf(yield* completed)).toMatchObject({
      verdict: "approved_by_people",
      proven: {
        action: "payout",
        input: Shop.payout,
        request: { tenant: "acme" },
        policy: { actionClass: "large" },
        votes: [{ name: "Lead one", role: Shop.lead, reason: "Checked" }, { name: "Finance one" }]
      },
      stated: {
        state: "succeeded",
        otherPolicies: [],
        people: [{ id: "agent" }, { id: "user" }, { id: "lead-1" }, { id: "finance-1" }]
      },
      notes: []
    })
  })

  test("never reads as approved by people when it was not", function* (place) {
    const blocked = yield* ask({ cents: 1 })
    yield* Effect.flip(
      ApprovalLedger.execute(
        Action.define("payout", Payout.schema, { actionClass: "new" }),
        { ...Shop.payout, cents: 1 },
        blocked,
        Effect.succeed
      )
    )
    const ids = [
      yield* Effect.tap(approved(), (id) => Review.deny(id, leader)),
      yield* Effect.tap(ask({ cents: 1 }), (id) => pay(id, undefined, {}, { cents: 1 })),
      yield* Effect.tap(ask(), (id) =>
        Review.approve(id, { id: "both", roles: [...leader.roles, ...accountant.roles] })
      ),
      yield* Effect.tap(completed, (id) => ApprovalLedger.erase(id)),
      yield* Effect.tap(approved(), () => ApprovalLedger.revoke(leader, { by: operator })),
      blocked
    ]
    const reports = yield* Effect.forEach(ids, (id) => reportOf(id))
    expect(reports.map(({ verdict }) => verdict)).toEqual([
      "denied",
      "no_approval_needed",
      "not_approved",
      "cannot_be_checked",
      "not_approved",
      "not_approved"
    ])
    expect(reports[4].stated.voidVotes).toMatchObject([{ name: "Lead one" }])
    const stricter = workflowAt(place, {
      policies: Shop.withPolicy({ actionClass: "small", groups: [{ roles: accountant.roles }] })
    })
    const small = yield* Effect.tap(ask({ cents: 100 }), (id) => Review.approve(id, { ...leader, id: "lead-2" }))
    expect(yield* Effect.provide(reportOf(small), stricter)).toMatchObject({
      verdict: "not_approved",
      stated: { otherPolicies: [{ actionClass: "small" }] }
    })
  })

  test("from before a change of secret verifies with the earlier key", function* (place) {
    const id = yield* completed
    const [before, earlierKeys] = [yield* Evidence.make(id), yield* Evidence.publicKeys]
    yield* Effect.gen(function* () {
      const { keys } = yield* Evidence.publicKeys
      expect([
        keys.length,
        (yield* reportOf(id)).verdict,
        (yield* Evidence.verify(before, earlierKeys)).verdict
      ]).toEqual([2, "approved_by_people", "approved_by_people"])
      expect(yield* codeOf(Evidence.verify(yield* Evidence.make(id), { keys: [keys[0]] }))).toBe("unknown_key")
    }).pipe(Effect.provide(workflowAt(place, { secret: Buffer.alloc(32, 8), formerSecrets: [Shop.secret] })))
  })
})

const inMemory = (options) => Effect.provide(TestApprovals.layer({ policies, actions: [Payout], ...options }))

const pathsIn = (value, path = []) =>
  typeof value === "object" && value !== null
    ? Object.keys(value).flatMap((key) => [[...path, key], ...pathsIn(value[key], [...path, key])])
    : []

const changed = (document, path, change) => {
  const copy = structuredClone(document)
  change(
    path.slice(0, -1).reduce((inner, key) => inner[key], copy),
    path.at(-1)
  )
  return copy
}

it.effect("changing, removing or adding any one value fails", () =>
  Effect.gen(function* () {
    const [document, keys, random] = [
      yield* Evidence.make(yield* completed),
      yield* Evidence.publicKeys,
      seeded("evidence")
    ]
    const another = (value) =>
      typeof value === "string"
        ? mutate(random, value)
        : typeof value === "number"
          ? value + 1 + random.below(9)
          : !value
    const changes = [
      ...range(3).map(() => (owner, key) => (owner[key] = another(owner[key]))),
      (owner, key) => (Array.isArray(owner) ? owner.splice(key, 1) : delete owner[key]),
      (owner, key) => (Array.isArray(owner) ? owner.push(owner[key]) : (owner.extra = 1))
    ]
    const copies = pathsIn(document).flatMap((path) =>
      changes.map((change) => JSON.stringify(changed(document, path, change)))
    )
    const tampered = [...copies, JSON.stringify(document).replace('"cents"', '"cents":1,"cents"')].filter(
      (text) => text !== JSON.stringify(document)
    )
    expect(tampered.length).toBeGreaterThan(300)
    expect(yield* Effect.forEach(tampered, (text) => codeOf(Evidence.verify(text, keys)))).not.toContain("ok")
  }).pipe(inMemory())
)

it.effect("an exporter cannot make the votes say what they do not", () =>
  Effect.gen(function* () {
    const [document, other, keys] = [
      yield* Evidence.make(yield* completed),
      yield* Evidence.make(yield* completed),
      yield* Evidence.publicKeys
    ]
    const key = yield* (yield* ApprovalSigner.ApprovalSigner).key
    const [vote, policy] = [document.votes[0], document.policies[0]]
    const outcomeWith = (lie) => {
      const { signature: _, ...unsigned } = { ...document, ...lie }
      const verified = Evidence.verify({ ...unsigned, signature: sign(key, signedTextOf(unsigned)) }, keys)
      return Effect.match(verified, { onSuccess: ({ verdict }) => verdict, onFailure: ({ code }) => code })
    }
    const lies = [
      [{ input: { ...document.input, cents: 1 } }, "action_mismatch"],
      [{ action: "other" }, "action_mismatch"],
      [{ votes: other.votes }, "invalid_signature"],
      [{ votes: [{ ...vote, text: vote.text.replace("Checked", "Unseen") }] }, "invalid_signature"],
      [{ votes: [vote, vote] }, "not_approved"],
      [{ policies: [{ ...policy, requiredCount: 1 }] }, "invalid_evidence"],
      [{ policies: [] }, "invalid_evidence"]
    ]
    expect(yield* Effect.forEach(lies, ([lie]) => outcomeWith(lie))).toEqual(lies.map(([, outcome]) => outcome))
    expect(yield* codeOf(ApprovalLedger.submit({ ...JSON.parse(vote.text), signature: document.signature }))).toBe(
      "invalid_signature"
    )
  }).pipe(inMemory())
)

it.effect("a copy passes however it was saved, and damaged text gives a typed failure", () =>
  Effect.gen(function* () {
    const [document, keys, random] = [
      yield* Evidence.make(yield* completed),
      yield* Evidence.publicKeys,
      seeded("reader")
    ]
    const saved = (value) =>
      Buffer.from(
        `\uFEFF${JSON.stringify(Object.fromEntries(Object.entries(value).reverse()), null, "\t").replaceAll("\n", "\r\n")}\r\n`
      )
    const report = yield* Evidence.verify(document, keys)
    expect(yield* Evidence.verify(saved(document), saved(keys))).toEqual(report)
    for (const _ of range(1500)) {
      const pair = [JSON.stringify(document), JSON.stringify(keys)]
      const at = random.below(5) === 0 ? 1 : 0
      const outcome = yield* Effect.result(Evidence.verify(...pair.with(at, mutate(random, pair[at]))))
      if (outcome._tag === "Success") expect(outcome.success).toEqual(report)
      else expect(outcome.failure._tag).toMatch(/^Approval/)
    }
    const smallOrder = { keys: [{ ...keys.keys[0], x: "A".repeat(43) }] }
    expect(
      yield* Effect.forEach([smallOrder, keys.keys[0], "[".repeat(9999)], (bad) =>
        codeOf(Evidence.verify(document, bad))
      )
    ).toEqual(["invalid_public_keys", "invalid_public_keys", "invalid_json"])
  }).pipe(inMemory())
)

it.effect("the input is left out when asked, and by default when it holds a Redacted value", () => {
  const Login = Action.define("small", Schema.Struct({ pin: Schema.Redacted(Schema.String) }))
  return Effect.gen(function* () {
    const { id } = yield* ApprovalLedger.open(
      Login,
      { pin: Redacted.make("marker") },
      { requester: Shop.agent, expiresIn: "1 day" }
    )
    expect(JSON.stringify(yield* Evidence.make(id))).not.toContain("marker")
    expect((yield* reportOf(id, { includeInput: true })).proven.input).toEqual({ pin: "marker" })
    const { notes, proven } = yield* reportOf(yield* ask(), { includeInput: false })
    expect([proven.action, proven.input, notes]).toEqual([undefined, undefined, [expect.stringMatching(/left out/)]])
  }).pipe(inMemory({ actions: [Login] }))
})

it.effect("says that an outsider cannot check HMAC votes, and is never signed with HMAC itself", () => {
  const keys = {
    default: TestApprovals.key,
    export: Effect.runSync(ApprovalKey.ed25519(generateKeyPairSync("ed25519").privateKey))
  }
  return Effect.gen(function* () {
    const id = yield* approved()
    expect(yield* codeOf(Evidence.make(id))).toBe("needs_ed25519")
    const { notes, proven, stated, verdict } = yield* Effect.provide(
      reportOf(id),
      ApprovalSigner.layer({ keyId: "export" })
    )
    expect([verdict, proven.votes, stated.hmacVotes.length, notes]).toEqual([
      "cannot_be_checked",
      [],
      2,
      [expect.stringMatching(/HMAC/)]
    ])
  }).pipe(inMemory({ keys: KeyProvider.layerMap(keys) }))
})
