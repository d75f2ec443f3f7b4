import { describe, expect, it } from "@effect/vitest"
import { Clock, Effect, Layer, Schema } from "effect"
import { ApprovalKey, ConsentReceipt, ConsentVerifier, KeyProvider, NonceStore } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { generateKeyPairSync } from "node:crypto"
import { document, readCanonical } from "../../src/consent/internal/receiptFormat.ts"
import { call, codeOf, consentText, digest, finance, mutate, range, seeded } from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"

const withServices = Effect.provide(TestApprovals.layer())
const verify = (receipt, changes) => codeOf(ConsentVerifier.verify(receipt, { ...call, ...changes }))

describe("ConsentIssuer", () => {
  it.effect("gives five minutes by default, and writes times as Python's floats", () =>
    Effect.gen(function* () {
      expect(yield* consentText()).toContain('"decision":"allow","expires_at":300.0,"issued_at":0.0,"key_id":"default"')
      yield* setSeconds(10.25)
      expect(yield* consentText({ expiresIn: "1500 millis" })).toContain('"expires_at":11.75,"issued_at":10.25')
      expect(yield* verify(yield* consentText({ decision: "deny" }))).toBe("decision_denied")
    }).pipe(withServices)
  )

  it.effect.each([
    [{ expiresIn: 300 }, "invalid_duration", "expires_in"],
    [{ expiresIn: "0 seconds" }, "invalid_expiry", "expires_at"],
    [{ expiresIn: "86401 seconds" }, "invalid_expiry", "expires_at"],
    [{ expiresIn: "1 second", expiresAt: 1 }, "invalid_expiry", "expires_at"],
    [{ expiresAt: "1" }, "invalid_timestamp", "expires_at"],
    [{ issuedAt: -1 }, "invalid_timestamp", "issued_at"],
    [{ decision: "maybe" }, "invalid_decision", "decision"],
    [{ receiptId: "" }, "invalid_identifier", "receipt_id"],
    [{ client: "desk\u001c" }, "invalid_identifier", "client"],
    [{ tool: "\u0085a" }, "invalid_identifier", "tool"],
    [{ resource: 1 }, "invalid_identifier", "resource"],
    [{ scope: null }, "invalid_identifier", "scope"],
    [{ arguments: new Date(0) }, "invalid_json_value", "arguments"]
  ])("refuses %j", ([options, code, field]) =>
    Effect.map(Effect.flip(withServices(consentText(options))), (error) => expect(error).toMatchObject({ code, field }))
  )
})

describe("ConsentReceipt", () => {
  it.effect("goes through its text, bytes and Schema", () =>
    Effect.gen(function* () {
      const text = yield* consentText({ client: 'caf\u00e9 "7"' })
      const json = JSON.parse(text)
      for (const input of [json, Buffer.from(`\uFEFF${JSON.stringify(json, null, 1)}\r\n`)]) {
        expect(ConsentReceipt.serialize(yield* ConsentReceipt.parse(input))).toBe(text)
      }
      const receipt = yield* Schema.decodeEffect(ConsentReceipt.schema)(json)
      expect(receipt).toMatchObject({ client: 'caf\u00e9 "7"', tool: call.tool, expiresAt: 300, decision: "allow" })
      expect(yield* Schema.encodeEffect(ConsentReceipt.schema)(receipt)).toEqual(json)
      expect(Schema.is(ConsentReceipt.schema)(json)).toBe(false)
    }).pipe(withServices)
  )

  it.effect("takes the shortcut for canonical text only where the full reader agrees", () =>
    Effect.gen(function* () {
      const random = seeded("shortcut")
      const texts = [
        yield* consentText(),
        yield* consentText({ decision: "deny", issuedAt: 0.00011, tool: "t".repeat(512) })
      ]
      let shortcuts = 0
      for (const candidate of [...texts, ...range(5000).map(() => mutate(random, random.pick(texts)))]) {
        const quick = readCanonical(candidate)
        if (quick === undefined) continue
        shortcuts++
        expect(quick).toEqual(document.fromFields(JSON.parse(candidate)))
      }
      expect(shortcuts).toBeGreaterThan(200)
    }).pipe(withServices)
  )

  it.effect("says which field is wrong", () =>
    Effect.gen(function* () {
      const json = JSON.parse(yield* consentText())
      for (const field of Object.keys(json)) {
        expect((yield* Effect.flip(ConsentReceipt.parse({ ...json, [field]: true }))).message).toContain(
          `Invalid ${field}.`
        )
      }
    }).pipe(withServices)
  )

  it.effect("hashes an undefined property as absent, and whole numbers as integers", () =>
    Effect.map(ConsentReceipt.argumentDigest({ a: undefined, b: [1e20, 1e21] }), (actual) =>
      expect(actual).toBe(digest('{"b":[100000000000000000000,1e+21]}'))
    )
  )

  it.effect("hashes every UTF-16 unit past printable ASCII as its escape", () => {
    const units = range(0x10000).slice(0x7f)
    const escaped = units.map((unit) => `\\u${unit.toString(16).padStart(4, "0")}~`).join("")
    return Effect.map(
      ConsentReceipt.argumentDigest(units.map((unit) => `${String.fromCharCode(unit)}~`).join("")),
      (actual) => expect(actual).toBe(digest(`"${escaped}"`))
    )
  })
})

describe("ConsentVerifier", () => {
  it.effect("gives a result instead of failing, when asked", () =>
    Effect.gen(function* () {
      const receipt = yield* consentText()
      const results = yield* Effect.forEach([undefined, null, receipt, receipt], (one) =>
        ConsentVerifier.verifyResult(one, call)
      )
      expect(results).toEqual([
        { verified: false, code: "missing_receipt" },
        { verified: false, code: "missing_receipt" },
        { verified: true, code: "verified" },
        { verified: false, code: "replay" }
      ])
    }).pipe(withServices)
  )

  it.effect("always hashes the arguments, and refuses unknown fields and long lives", () =>
    Effect.gen(function* () {
      const json = JSON.parse(yield* consentText({ expiresIn: "1 day" }))
      expect(yield* verify(json, { arguments: { mg: 50 }, argumentDigest: json.argument_digest })).toBe(
        "binding_mismatch"
      )
      expect(yield* verify({ ...json, extra: 1 })).toBe("invalid_receipt")
      expect(yield* verify({ ...json, expires_at: 86_400.001 })).toBe("invalid_receipt")
      expect(yield* verify(json)).toBe("ok")
    }).pipe(withServices)
  )

  it.effect("denies when the clock gives NaN", () =>
    Effect.gen(function* () {
      const broken = { ...(yield* Clock.Clock), currentTimeMillisUnsafe: () => NaN }
      expect(yield* Effect.provideService(verify(yield* consentText()), Clock.Clock, broken)).toBe("expired")
    }).pipe(withServices)
  )

  it.effect.each([
    ["short", Effect.succeed(new Uint8Array(31))],
    ["limited to roles", ApprovalKey.hmac(TestApprovals.key, { roles: [finance] })],
    ["Ed25519", ApprovalKey.ed25519(generateKeyPairSync("ed25519").privateKey)],
    ["unavailable", Effect.fail("down")]
  ])("neither signs nor verifies with a key that is %s", ([, key]) =>
    Effect.gen(function* () {
      const receipt = yield* withServices(consentText())
      const codes = Effect.all([codeOf(consentText()), verify(receipt)])
      const Services = TestApprovals.layer({ keys: KeyProvider.layer(() => key) })
      expect(yield* Effect.provide(codes, Services)).toEqual(["key_unavailable", "key_unavailable"])
    })
  )

  it.effect("claims the id's digest, with the expiry rounded up and the time down", () => {
    const claims = []
    const nonceStore = Layer.succeed(NonceStore.NonceStore, {
      claim: (...args) => Effect.succeed(claims.push(args) > 0)
    })
    return Effect.gen(function* () {
      yield* setSeconds(10.9)
      yield* verify(yield* consentText({ receiptId: "r\u00e9", expiresAt: 11.1 }))
      expect(claims).toEqual([[digest("openmed.mcp.consent_receipt.v1\0r\u00e9"), { expiresAt: 12, now: 10 }]])
    }).pipe(Effect.provide(TestApprovals.layer({ nonceStore })))
  })

  it.effect("denies on any failed claim, and does not count it as consumed", () =>
    Effect.gen(function* () {
      const failure = (receipt) => Effect.flip(ConsentVerifier.verify(receipt, call))
      const full = TestApprovals.layer({ nonceStore: TestApprovals.layerFailingNonceStore("Full") })
      const [error, ids] = yield* Effect.provide(
        Effect.all([Effect.flatMap(consentText(), failure), ConsentVerifier.consumedReceiptIds]),
        full
      )
      expect([error.code, error.reason._tag, ids]).toEqual(["nonce_store_unavailable", "Full", []])

      const early = yield* consentText()
      yield* verify(early)
      yield* setSeconds(300)
      yield* verify(yield* consentText())
      yield* setSeconds(299)
      expect(yield* failure(early)).toMatchObject({
        code: "nonce_store_unavailable",
        reason: { _tag: "ClockRollback" }
      })
    }).pipe(withServices)
  )

  it.effect("reports only its own unexpired successes", () =>
    Effect.gen(function* () {
      yield* verify(yield* consentText({ receiptId: "b", expiresAt: 1.5 }))
      yield* verify(yield* consentText({ receiptId: "ac" }))
      yield* verify(yield* consentText({ receiptId: "wrong" }), { tool: "other" })
      yield* Effect.provide(verify(yield* consentText({ receiptId: "elsewhere" })), ConsentVerifier.layer())
      const known = Effect.forEach(["b", "ac", "wrong", "elsewhere", undefined], ConsentVerifier.isConsumed)
      expect([yield* known, yield* ConsentVerifier.consumedReceiptIds]).toEqual([
        [true, true, false, false, false],
        ["ac", "b"]
      ])
      yield* setSeconds(1.5)
      expect([yield* known, yield* ConsentVerifier.consumedReceiptIds]).toEqual([
        [false, true, false, false, false],
        ["ac"]
      ])
    }).pipe(withServices)
  )
})
