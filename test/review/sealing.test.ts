import { expect, it } from "@effect/vitest"
import { Effect, Layer, Redacted } from "effect"
import {
  ApprovalKey,
  ApprovalLedger,
  ApprovalRequest,
  ApprovalSigner,
  Evidence,
  KeyProvider,
  Principal,
  QuorumEvaluator,
  Review,
  Vote
} from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { generateKeyPairSync } from "node:crypto"
import { inspect } from "node:util"
import { observe } from "../guarantees/observe.ts"
import { onEachEngine, rawSql, storedText, testOnEachEngine } from "../support/engines.ts"
import * as Fixture from "../support/fixtures.ts"
import { databaseAt, outcomeOf } from "../support/fixtures.ts"
import * as Shop from "../support/workflow.ts"
import { accountant, approved, ask, leader, operator, pay, secret, state, workflowAt } from "../support/workflow.ts"

const MARK = "zq7marker"
const marked = (part) => ({ id: `${MARK}-${part}-id`, name: `${MARK}-${part}-name` })
const newSecret = Buffer.alloc(32, 8)

testOnEachEngine("a sealed database", workflowAt, (test) => {
  test("holds no input, name, reason, context, result or plain digest, and nor does telemetry", function* (place) {
    const secrets = [MARK, secret.toString("hex")]
    const work = Effect.gen(function* () {
      const input = { order: `${MARK}-order` }
      const first = yield* ask(input, {
        key: MARK,
        requester: marked("agent"),
        onBehalfOf: marked("user"),
        context: { summary: MARK }
      })
      const { request } = yield* Review.edit(first, { ...leader, ...marked("lead") }, { note: MARK }, { reason: MARK })
      yield* Review.approve(request.id, { id: `${MARK}-nameless`, roles: accountant.roles })
      yield* pay(request.id, Effect.succeed({ receipt: MARK }), {}, { ...input, note: MARK })
      expect((yield* ApprovalLedger.details(request.id)).result).toEqual({ receipt: MARK })
      yield* Effect.exit(pay(yield* approved(), Effect.succeed(new Map([[MARK, MARK]]))))
      yield* Review.deny(yield* ask(input), leader, { reason: MARK })
      yield* ApprovalLedger.cancel(yield* ask(input), { by: marked("operator") })
      yield* ApprovalLedger.revoke(marked("gone"), { by: marked("operator") })
      yield* Evidence.make(request.id)
      for (const {
        request: { actionDigest, salt }
      } of (yield* ApprovalLedger.list()).items) {
        secrets.push(salt, actionDigest.slice(7), Buffer.from(actionDigest.slice(7), "hex").toString("latin1"))
      }
    })
    const { logs, metrics, spans } = yield* observe(work)
    const stored = yield* storedText(place)
    const decoded = stored
      .flatMap((text) => text.match(/[\w+/]{40,}/g) ?? [])
      .map((text) => Buffer.from(text, "base64").toString("latin1"))
    const everything = [...stored, ...decoded, ...logs, inspect([metrics, spans], { depth: 12 })].join("\n")
    expect([logs.length, secrets.filter((one) => everything.includes(one))]).toEqual([1, []])
  })

  test("confirms no guess of an input, since no vote signs an unsalted request", function* (place) {
    const id = yield* Effect.tap(ask(), (one) => Review.approve(one, { id: "nameless", roles: leader.roles }))
    const { request } = yield* ApprovalLedger.status(id)
    const stored = (yield* storedText(place)).join()
    expect(stored).toContain(Fixture.digest(ApprovalRequest.serialize(request)))
    expect(stored).not.toContain(Fixture.digest(ApprovalRequest.serialize({ ...request, salt: undefined })))
  })

  test("refuses content that was moved from another request or another column", function* (place) {
    const donor = yield* ask({ cents: 9000 })
    for (const assignment of [
      `payload = (SELECT payload FROM approval_events WHERE request_id = '${donor}')`,
      "note = payload"
    ]) {
      const id = yield* ask()
      yield* rawSql(place, `UPDATE approval_events SET ${assignment} WHERE request_id = '${id}'`)
      expect(yield* outcomeOf(Review.get(id, leader))).toBe("store_unavailable Corrupt")
    }
  })

  test("fails at start-up with a missing or wrong secret", function* (place) {
    const starting = (layer) => outcomeOf(Effect.scoped(Layer.build(layer)))
    expect(yield* starting(Fixture.servicesAt(place))).toBe("wrong_secret")
    expect(yield* starting(workflowAt(place, { secret: newSecret }))).toBe("wrong_secret")
    for (const bad of [undefined, "a passphrase that is long enough, but is no hex at all, and so is refused"]) {
      expect(yield* starting(workflowAt(place, { secret: bad }))).toBe("invalid_secret")
    }
    expect(yield* starting(workflowAt(place, { secret: Redacted.make(`${secret.toString("hex")}\n`) }))).toBe("ok")
  })

  test("keeps its content, keys and revocations when the secret is replaced, but not its approvals", function* (place) {
    const id = yield* approved({}, { key: "k", onBehalfOf: { id: "user" } })
    yield* ApprovalLedger.revoke({ id: "gone" }, { by: operator })
    yield* ApprovalLedger.revoke(yield* Principal.pseudonym(secret, "nameless"), { by: operator })
    yield* Effect.gen(function* () {
      expect(yield* ApprovalLedger.details(id)).toMatchObject({
        input: Shop.payout,
        status: { state: "pending", approvedCount: 0 }
      })
      expect(yield* ask({}, { key: "k", onBehalfOf: { id: "user" } })).toBe(id)
      for (const request of [id, yield* ask({}, { onBehalfOf: { id: "user" } })]) {
        const outcomes = yield* Effect.forEach(["gone", "nameless", "agent", "user"], (userId) =>
          outcomeOf(Review.approve(request, { ...leader, id: userId }))
        )
        expect(outcomes).toEqual(
          ["Revoked", "Revoked", "OwnRequest", "OwnRequest"].map((reason) => `ineligible_vote ${reason}`)
        )
      }
      yield* Shop.approveBoth(id)
      expect(yield* pay(id)).toBe("paid")
    }).pipe(Effect.provide(workflowAt(place, { secret: newSecret, formerSecrets: [secret] })))
    expect(yield* outcomeOf(Effect.scoped(Layer.build(workflowAt(place, { secret: newSecret }))))).toBe("wrong_secret")
  })

  test("erases again what a late denial has added", function* () {
    const id = yield* Effect.tap(ask(), (one) => Review.deny(one, leader))
    yield* Effect.all([
      ApprovalLedger.erase(id),
      Review.deny(id, accountant, { reason: MARK }),
      ApprovalLedger.erase(id)
    ])
    expect(JSON.stringify(yield* ApprovalLedger.details(id))).not.toContain(MARK)
  })

  test("erases a finished request's content, with that of the request it replaced", function* (place) {
    const first = yield* ask({}, { key: "k", context: { summary: "a" } })
    const { id } = (yield* Review.edit(first, leader, { cents: 6000 }, { reason: "More" })).request
    expect(yield* outcomeOf(ApprovalLedger.erase(id))).toBe("wrong_state pending")
    yield* Effect.andThen(Review.approve(id, accountant), pay(id, undefined, {}, { cents: 6000 }))
    const before = yield* Shop.events(id)
    for (const _ of [1, 2])
      expect(yield* ApprovalLedger.erase(id, { by: operator })).toMatchObject({ state: "succeeded", approvedCount: 2 })
    expect(yield* ApprovalLedger.details(id)).toMatchObject({
      isErased: true,
      input: undefined,
      editedFrom: undefined,
      result: undefined,
      context: undefined
    })
    expect(yield* rawSql(place, "SELECT 1 FROM approval_events WHERE note IS NOT NULL OR payload IS NOT NULL")).toEqual(
      []
    )
    expect([yield* Shop.events(id), yield* ask({}, { key: "k" })]).toEqual([[...before, "erased"], id])
  })
})

onEachEngine("an executor without the signing key", (newPlace) => {
  it.effect("runs what a review service has approved, and derives no key of its own", () =>
    Effect.gen(function* () {
      const place = newPlace()
      const { privateKey, publicKey } = generateKeyPairSync("ed25519")
      const around = Effect.fnUntraced(function* (layer, key) {
        const base = [
          KeyProvider.layerKey(yield* ApprovalKey.ed25519(key)),
          QuorumEvaluator.layer(Shop.policies),
          databaseAt(place)
        ]
        return Effect.provide(
          layer.pipe(
            Layer.provideMerge([ApprovalLedger.layer({ secret }), ApprovalSigner.layer()]),
            Layer.provide(base)
          )
        )
      })
      const Desk = Review.layer({ actions: [Shop.Payout] })
      const [inExecutor, inReview] = [yield* around(Desk, publicKey), yield* around(Desk, privateKey)]
      const id = yield* inExecutor(ask())
      expect(yield* inExecutor(outcomeOf(Review.approve(id, leader)))).toBe("key_cannot_sign")
      yield* Effect.provide(Shop.approveBoth(id), workflowAt(place))
      expect(yield* inExecutor(state(id))).toBe("pending")
      yield* inReview(Shop.approveBoth(id))
      expect(yield* inExecutor(pay(id))).toBe("paid")
    })
  )
})

it.effect("a ledger without a secret refuses names, reasons and context", () =>
  Effect.gen(function* () {
    const request = yield* Fixture.openRefund()
    const voter = { reviewer: Fixture.person("a"), reviewerRole: Fixture.finance, reason: "No" }
    const calls = [
      Fixture.openRefund({ requester: { id: "a" } }),
      Fixture.openRefund({ context: {} }),
      Effect.flatMap(Vote.deny(Fixture.Refund, Fixture.refund, request, voter), ApprovalLedger.submit),
      Review.inbox(leader),
      Layer.build(Review.layer({ actions: [] }))
    ]
    expect(yield* Effect.forEach(calls, outcomeOf)).toEqual(calls.map(() => "needs_secret"))
    expect(yield* ApprovalLedger.details(request.id)).toMatchObject({ input: undefined, status: { state: "pending" } })
  }).pipe(Effect.provide(TestApprovals.layer({ policies: [Fixture.refundPolicy] })))
)
