import { describe, expect, it } from "@effect/vitest"
import { Effect, Redacted, Schema } from "effect"
import { ApprovalReceipt, ApprovalToken, ApprovalVerifier } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { readCanonical } from "../../src/token/internal/tokenFormat.ts"
import { codeOf, digest, expected, issueText, mutate, range, seeded } from "../support/fixtures.ts"
import { vectors } from "../support/vectors.ts"

const text = Effect.runSync(Effect.provide(issueText({ issuedAt: undefined }), TestApprovals.layer()))
const json = JSON.parse(text)
const reread = (input, options) => Effect.map(ApprovalToken.parse(input, options), ApprovalToken.serialize)
const longRole = (length) => `role:${"a.".repeat(240)}org/`.padEnd(length, "n")

describe("ApprovalToken", () => {
  const pretty = JSON.stringify(json, null, 2)
  const savedForms = {
    "a trailing newline": `${text}\n`,
    CRLF: `${pretty.replaceAll("\n", "\r\n")}\r\n`,
    "a byte-order mark": `\uFEFF${text}`,
    "pretty-printing": pretty
  }

  it.effect.each(Object.keys(savedForms))("is the same token with %s, as text or bytes", (form) =>
    Effect.gen(function* () {
      expect(yield* reread(savedForms[form])).toBe(text)
      expect(yield* reread(Buffer.from(savedForms[form]))).toBe(text)
    })
  )

  it.effect("is read from its plain object, a Redacted value, or itself", () =>
    Effect.gen(function* () {
      const token = yield* ApprovalToken.parse(text)
      for (const input of [json, Redacted.make(text), token]) expect(yield* reread(input)).toBe(text)
      expect({ ...token }).toEqual({
        ...expected,
        schemaVersion: "openmed.agent.approval_token.v2",
        expiresAt: json.expires_at,
        issuedAt: json.issued_at,
        keyId: "default"
      })
    })
  )

  it.effect("names the cause when it cannot be read", () =>
    Effect.gen(function* () {
      const failure = (input) => Effect.flip(ApprovalToken.parse(input))
      expect((yield* failure(Buffer.from(`\uFEFF${text}`, "utf16le"))).message).toContain("UTF-16")
      expect((yield* failure(JSON.stringify(yield* ApprovalToken.parse(text)))).message).toContain("serialize")
      expect((yield* failure(String(yield* ApprovalToken.parse(text)))).message).toContain("serialize")
      expect(yield* failure({ ...json, schema_version: "v3" })).toMatchObject({
        code: "unsupported_schema_version",
        field: "schema_version"
      })
      expect((yield* failure({ ...json, signature: `ed25519:${"0".repeat(128)}` })).code).toBe(
        "invalid_signature_format"
      )
      expect((yield* failure(text.replace("{", '{"x":{"a":1,"a":1},'))).code).toBe("duplicate_field")
    })
  )

  it.effect("is read as v1 only when allowed, and an object cannot get past a verifier that way", () =>
    Effect.gen(function* () {
      const [{ token }] = vectors("consume").find(({ name }) => name === "v1-accepted-once").steps
      expect(yield* codeOf(ApprovalToken.parse(token))).toBe("legacy_token_disabled")
      expect(yield* codeOf(ApprovalToken.parse(token, { allowV1: "false" }))).toBe("legacy_token_disabled")
      const parsed = yield* ApprovalToken.parse(token, { allowV1: true })
      expect(ApprovalToken.serialize(parsed)).toBe(token)
      expect(yield* codeOf(ApprovalVerifier.consume(parsed, expected))).toBe("legacy_token_disabled")
    }).pipe(Effect.provide(TestApprovals.layer()))
  )

  it.effect("goes through its Schema and back", () =>
    Effect.gen(function* () {
      const token = yield* Schema.decodeUnknownEffect(ApprovalToken.schema)(json)
      expect(ApprovalToken.serialize(token)).toBe(text)
      expect(yield* Schema.encodeEffect(ApprovalToken.schema)(token)).toEqual(json)
      expect(Schema.is(ApprovalToken.schema)(json)).toBe(false)
      for (const bad of [{ nonce: "1" }, { smuggled: 1 }]) {
        const error = yield* Effect.flip(Schema.decodeUnknownEffect(ApprovalToken.schema)({ ...json, ...bad }))
        expect(error.message).not.toContain("smuggled")
      }
    })
  )

  it.effect("takes the shortcut for canonical text only where the full reader agrees", () =>
    Effect.gen(function* () {
      const random = seeded("shortcut")
      const edges = [
        ...[511, 512, 513].map((length) => ({ ...json, reviewer_role: longRole(length) })),
        ...[10 ** 15 - 1, 2 ** 53 - 1, 2 ** 53].map((expires_at) => ({ ...json, expires_at }))
      ].map((edge) => JSON.stringify(edge))
      let shortcuts = 0
      for (const candidate of [text, `\uFEFF${text}\r\n`, ...edges, ...range(5000).map(() => mutate(random, text))]) {
        const quick = readCanonical(candidate)
        if (quick === undefined) continue
        shortcuts++
        // The space forces the full reader.
        const full = yield* ApprovalToken.parse(`${candidate} `)
        expect(quick).toMatchObject({ ...full, text: ApprovalToken.serialize(full) })
      }
      expect(shortcuts).toBeGreaterThan(200)
      expect(yield* Effect.forEach(edges, (edge) => codeOf(ApprovalToken.parse(edge)))).toEqual([
        "ok",
        "ok",
        "invalid_reviewer_role",
        "ok",
        "ok",
        "invalid_timestamp"
      ])
    })
  )
})

describe("ApprovalReceipt", () => {
  const schemaVersion = "openmed.agent.approval_receipt.v2"
  const receipt = { actionDigest: digest(1), code: "approved", schemaVersion, tokenDigest: digest(2) }
  const wire = { action_digest: digest(1), code: "approved", schema_version: schemaVersion, token_digest: digest(2) }

  it.effect("goes through its text and its Schema", () =>
    Effect.gen(function* () {
      expect(ApprovalReceipt.serialize(receipt)).toBe(JSON.stringify(wire))
      expect(yield* ApprovalReceipt.parse(JSON.stringify(wire, null, 1))).toEqual(receipt)
      expect(yield* Schema.encodeEffect(ApprovalReceipt.schema)(receipt)).toEqual(wire)
    })
  )

  it.effect.each([
    ["action_digest", "invalid_digest"],
    ["token_digest", "invalid_digest"],
    ["code", "invalid_code"],
    ["schema_version", "unsupported_schema_version"],
    ["receipt", "unknown_field"]
  ])("refuses a bad %s", ([field, code]) =>
    Effect.map(Effect.flip(ApprovalReceipt.parse({ ...wire, [field]: "x" })), (error) =>
      expect(error).toMatchObject({ code, field })
    )
  )
})
