// What runs is what was approved, by people who are not the requester, under rules that were all understood.
import { expect, it } from "@effect/vitest"
import { Effect, Layer, Redacted, Schema, SchemaGetter } from "effect"
import * as Lib from "effect-approvals"
import { Action, ApprovalKey, ApprovalLedger, KeyProvider, Principal, Vote } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { createPublicKey, generateKeyPairSync } from "node:crypto"
import { onEachEngine } from "../support/engines.ts"
import * as Fixture from "../support/fixtures.ts"
import {
  codeOf,
  finance,
  openRefund,
  outcomeOf,
  person,
  refundPolicy,
  servicesAt,
  support
} from "../support/fixtures.ts"

const asking = { requester: person("agent"), expiresIn: "1 day" }
const voter = { reviewer: person("user-1"), reviewerRole: finance }
const policies = ["a", "send-email", "calendar-create"].map((actionClass) => ({
  ...refundPolicy,
  actionClass,
  requiredCount: 1
}))

onEachEngine("an exact action", (newPlace) => {
  const test = (name, body) =>
    it.effect(name, () =>
      Effect.provide(Effect.gen(body), servicesAt(newPlace(), { policies: [refundPolicy, ...policies] }))
    )

  test("is refused at open and at vote if its schema would drop a key", function* () {
    const Delete = Action.define(
      "a",
      Schema.Struct({ where: Schema.Struct({ userId: Schema.optional(Schema.String) }) })
    )
    const misspelt = { where: { user_id: "u1" } }
    expect(yield* codeOf(ApprovalLedger.open(Delete, misspelt, asking))).toBe("invalid_input")
    const everyone = yield* ApprovalLedger.open(Delete, { where: {} }, asking)
    expect(yield* codeOf(Vote.approve(Delete, misspelt, everyone, voter))).toBe("invalid_input")
  })

  test("does not run after a deploy that decodes its stored input to another value", function* () {
    const Before = Action.define("a", Schema.Struct({ amount: Schema.Finite }))
    const toCents = { decode: SchemaGetter.transform((n) => n * 100), encode: SchemaGetter.transform((n) => n / 100) }
    const After = Action.define("a", Schema.Struct({ amount: Schema.Finite.pipe(Schema.decode(toCents)) }))
    const stored = { amount: 5000 }
    const request = yield* ApprovalLedger.open(Before, stored, asking)
    yield* ApprovalLedger.submit(yield* Vote.approve(Before, stored, request, voter))
    const loaded = yield* Schema.decodeEffect(After.schema)(stored)
    expect(loaded).toEqual({ amount: 500_000 })
    expect(yield* codeOf(ApprovalLedger.execute(After, loaded, request.id, Effect.succeed))).toBe("action_mismatch")
  })

  test("opens under the names that tools have", function* () {
    for (const name of ["send_email", "sendEmail", "calendar.create"]) {
      expect(yield* codeOf(ApprovalLedger.open(Action.define(name, Schema.Int), 1, asking))).toBe("ok")
    }
  })

  test("cannot be approved by its requester under another spelling", function* () {
    const request = yield* openRefund({ requester: person("kim@example.org") })
    expect(yield* outcomeOf(Fixture.submitVote(request, "Kim@example.org", finance))).toBe("ineligible_vote OwnRequest")
    expect(yield* outcomeOf(Fixture.submitVote(request, "kim@EXAMPLE.org", support))).toBe("ineligible_vote OwnRequest")
  })

  test("takes no option that would be ignored", function* () {
    const { id } = yield* Fixture.approvedRefund()
    const calls = [
      openRefund({ notBefore: 1 }),
      ApprovalLedger.list({ requester: "a" }),
      ApprovalLedger.cancel(id, { who: person("a") }),
      ApprovalLedger.resolve(id, { outcome: "failed", by: person("a"), note: "" }),
      ApprovalLedger.execute(Fixture.Refund, Fixture.refund, id, Effect.succeed, { dryRun: true }),
      Action.define("a", Schema.Int, { class: "b" }).digest(1),
      ApprovalKey.hmac(TestApprovals.key, { role: finance })
    ]
    expect(yield* Effect.forEach(calls, codeOf)).toEqual(calls.map(() => "unknown_option"))
    expect(yield* Fixture.stateOf({ id })).toBe("approved")
  })

  test("has a database that takes no such option", function* () {
    expect(yield* codeOf(Layer.build(Fixture.databaseAt({ ...newPlace(), typo: 1 })))).toBe("unknown_option")
  })
})

it.effect.each([
  ["a policy", Lib.QuorumEvaluator.layer([{ ...refundPolicy, excludedRoles: [finance] }])],
  ["the test kit", TestApprovals.layer({ typo: 1 })],
  ["the memory store", Lib.NonceStore.layerMemory({ typo: 1 })],
  ["a consent target", Lib.ConsentPolicy.layer({ client: "a", tools: { a: { typo: 1 } } })],
  ...["ApprovalSigner", "ApprovalVerifier", "ConsentIssuer", "ConsentVerifier", "ConsentPolicy"].map((name) => [
    name,
    Lib[name].layer({ typo: 1 })
  ])
])("%s refuses an unknown option", ([, layer]) =>
  Effect.map(codeOf(Effect.provide(Layer.build(layer), TestApprovals.layer())), (code) =>
    expect(code).toBe("unknown_option")
  )
)

it.effect("a pseudonym ignores the case of an email address or a UUID only, and takes no invisible character", () =>
  Effect.gen(function* () {
    const uuid = "3f2504e0-4f89-11d3-9a0c-0305e82c3301"
    expect(person(uuid.toUpperCase())).toBe(person(uuid))
    expect(person("00uAbC")).not.toBe(person("00uabc"))
    for (const mark of ["\u200b", "\u202e", "\u0000", "\u{e0041}", "\ufe0f", "\u3164", "\ud83d"]) {
      expect(yield* codeOf(Principal.pseudonym(TestApprovals.key, `ki${mark}m`))).toBe("invalid_user_id")
    }
  })
)

const rsa = generateKeyPairSync("rsa", { modulusLength: 1024 }).publicKey
const p256 = generateKeyPairSync("ec", { namedCurve: "P-256" }).publicKey

it.effect.each([
  ["32 zero bytes", new Uint8Array(32)],
  ["an RSA public key in DER", rsa.export({ format: "der", type: "spki" })],
  ["an RSA public key in PKCS #1", rsa.export({ format: "der", type: "pkcs1" })],
  ["a P-256 public key in DER", p256.export({ format: "der", type: "spki" })],
  ["a public JWK", Buffer.from(JSON.stringify(p256.export({ format: "jwk" })))]
])("%s is no secret", ([, bytes]) =>
  Effect.gen(function* () {
    const uses = [
      Layer.build(KeyProvider.layerKey(bytes)),
      ApprovalKey.hmac(Redacted.make(bytes)),
      Principal.pseudonym(bytes, "a")
    ]
    expect(yield* Effect.forEach(uses, codeOf)).toEqual(["invalid_key", "invalid_key", "invalid_secret"])
  })
)

it.effect.each([
  "00".repeat(32),
  `${"00".repeat(31)}80`,
  `01${"00".repeat(31)}`,
  `ec${"ff".repeat(30)}7f`,
  `ed${"ff".repeat(30)}7f`,
  `ee${"ff".repeat(31)}`,
  "26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc85",
  "c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a"
])("the Ed25519 public key %s is refused for its small order", (hex) => {
  const key = createPublicKey({
    format: "jwk",
    key: { kty: "OKP", crv: "Ed25519", x: Buffer.from(hex, "hex").toString("base64url") }
  })
  return Effect.map(codeOf(ApprovalKey.ed25519(key)), (code) => expect(code).toBe("invalid_key"))
})
