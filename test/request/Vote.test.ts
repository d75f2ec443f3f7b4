import { describe, expect, it } from "@effect/vitest"
import { Effect, Redacted, Schema } from "effect"
import {
  ApprovalRequest,
  ApprovalSigner,
  ApprovalVerifier,
  ApprovalKey,
  KeyProvider,
  Principal,
  Vote
} from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { createHmac, randomBytes } from "node:crypto"
import {
  codeOf,
  digest,
  expected,
  finance,
  openRefund,
  person,
  Refund,
  refund,
  refundPolicy,
  support,
  voteOn
} from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"

const withServices = Effect.provide(TestApprovals.layer({ policies: [refundPolicy] }))
const hmac = (text) => createHmac("sha256", TestApprovals.key).update(text).digest("hex")

describe("Principal.pseudonym", () => {
  it.effect("is a fingerprint of the secret and a keyed digest of the id, however that is composed", () =>
    Effect.gen(function* () {
      const known = `person:${hmac("effect-approvals.pseudonym-secret.v1").slice(0, 16)}:${hmac("effect-approvals.pseudonym.v1\0ren\u00e9")}`
      expect(person("rene\u0301")).toBe(known)
      expect(yield* Principal.pseudonym(Redacted.make(TestApprovals.key), "ren\u00e9")).toBe(known)
    })
  )

  it.effect("refuses a weak secret and a padded or empty id", () =>
    Effect.gen(function* () {
      const cases = [
        [randomBytes(32), "a"],
        [randomBytes(31), "a"],
        ["a".repeat(32), "a"],
        [randomBytes(32), "a\n"],
        [randomBytes(32), ""]
      ]
      expect(yield* Effect.forEach(cases, (args) => codeOf(Principal.pseudonym(...args)))).toEqual([
        "ok",
        "invalid_secret",
        "invalid_secret",
        "invalid_identifier",
        "invalid_identifier"
      ])
    })
  )
})

describe("Vote", () => {
  it.effect("signs the whole request, with only a signer", () =>
    Effect.gen(function* () {
      const request = yield* withServices(openRefund())
      yield* setSeconds(42)
      const vote = yield* voteOn(ApprovalRequest.serialize(request), "user-1", finance, "deny").pipe(
        Effect.provide(ApprovalSigner.layer()),
        Effect.provide(KeyProvider.layerKey(TestApprovals.key))
      )
      const claims = {
        decision: "deny",
        issued_at: 42,
        key_id: "default",
        request_digest: digest(ApprovalRequest.serialize(request)),
        request_id: request.id,
        reviewer: person("user-1"),
        reviewer_role: finance,
        schema_version: "effect-approvals.vote.v1"
      }
      expect(Vote.serialize(vote)).toBe(
        JSON.stringify({ ...claims, signature: `hmac-sha256:${hmac(JSON.stringify(claims))}` })
      )
      expect(vote).toMatchObject({ decision: "deny", requestId: request.id, reviewerRole: finance, issuedAt: 42 })
    })
  )

  it.effect("is refused for an input that is not the request's, a raw user id, or a role outside the key's", () =>
    Effect.gen(function* () {
      const request = yield* openRefund()
      const voter = { reviewer: person("user-1"), reviewerRole: finance }
      for (const cast of [Vote.approve, Vote.deny]) {
        expect(yield* codeOf(cast(Refund, { ...refund, cents: 1 }, request, voter))).toBe("action_mismatch")
      }
      expect(yield* codeOf(Vote.approve(Refund, refund, request, { ...voter, reviewer: "user-1" }))).toBe(
        "invalid_pseudonym"
      )
      expect(yield* codeOf(Vote.approve(Refund, refund, request, { ...voter, reviewerRole: "x" }))).toBe(
        "invalid_reviewer_role"
      )
      const keys = KeyProvider.layerKey(yield* ApprovalKey.hmac(TestApprovals.key, { roles: [support] }))
      const limited = Effect.provide(voteOn(request, "user-1", finance), TestApprovals.layer({ keys }))
      expect(yield* codeOf(limited)).toBe("key_role_not_allowed")
    }).pipe(withServices)
  )

  it.effect("is not a token", () =>
    Effect.gen(function* () {
      const vote = yield* voteOn(yield* openRefund(), "user-1", finance)
      expect(yield* codeOf(ApprovalVerifier.consume(vote, expected))).toBe("unknown_field")
    }).pipe(withServices)
  )
})

describe.each([
  ["Vote", Vote, Effect.flatMap(openRefund(), (request) => voteOn(request, "user-1", finance))],
  ["ApprovalRequest", ApprovalRequest, openRefund()],
  ["ApprovalRequest with a role", ApprovalRequest, openRefund({ requesterRole: "role:org.example/agent" })]
])("%s on the wire", (_, module, make) => {
  it.effect("goes through its text, bytes, object and Schema", () =>
    Effect.gen(function* () {
      const value = yield* make
      const json = JSON.parse(module.serialize(value))
      expect(Object.keys(json)).toEqual(Object.keys(json).sort())
      for (const input of [
        value,
        json,
        module.serialize(value),
        Buffer.from(`\uFEFF${JSON.stringify(json, null, 2)}\r\n`)
      ]) {
        expect(yield* module.parse(input)).toStrictEqual(value)
      }
      expect(module.serialize(yield* Schema.decodeEffect(module.schema)(json))).toBe(module.serialize(value))
      expect(yield* Schema.encodeEffect(module.schema)(value)).toEqual(json)
      expect(Schema.is(module.schema)(json)).toBe(false)
    }).pipe(withServices)
  )

  it.effect("names the field that is wrong, and refuses extra ones", () =>
    Effect.gen(function* () {
      const json = JSON.parse(module.serialize(yield* make))
      for (const field of Object.keys(json)) {
        expect(yield* Effect.flip(module.parse({ ...json, [field]: "!" }))).toMatchObject({
          _tag: "ApprovalMalformed",
          field
        })
      }
      expect(yield* codeOf(module.parse({ ...json, extra: 1 }))).toBe("unknown_field")
    }).pipe(withServices)
  )
})
