import { describe, expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { ApprovalVerifier, CapabilityGrant, CapabilityValidity } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { codeOf, expected, issueText } from "../support/fixtures.ts"
import { camelCased, expectVector, setSeconds, vectors } from "../support/vectors.ts"

describe("OpenMed's capability vectors", () => {
  it.effect.each(vectors("capability"))("$name", (vector) =>
    CapabilityGrant.make(camelCased(vector.grant)).pipe(
      Effect.flatMap((grant) => CapabilityValidity.check(grant, camelCased(vector.check))),
      Effect.map(CapabilityValidity.serialize),
      (report) => expectVector(report, vector.expect)
    )
  )
})

describe("CapabilityValidity", () => {
  const options = {
    capabilityId: "capability:org.example/read",
    audience: "desk",
    issuedAt: 1000,
    notBefore: 1200,
    expiresAt: 2000
  }
  const grant = Effect.runSync(CapabilityGrant.make(options))
  const terms = { expectedAudience: "desk" }

  it.effect("takes the time from the Clock when none is given", () =>
    Effect.gen(function* () {
      yield* setSeconds(2061.9)
      expect(yield* CapabilityValidity.check(grant, terms)).toMatchObject({
        status: "expired",
        evaluatedAt: 2061,
        secondsUntilExpiry: -61
      })
    })
  )

  it.effect("refuses anything but a grant, and another schema version", () =>
    Effect.gen(function* () {
      for (const fake of [options, { ...grant }, Object.create(grant), null, "grant"]) {
        expect(yield* Effect.flip(CapabilityValidity.check(fake, terms))).toMatchObject({
          code: "invalid_grant_type",
          field: "grant"
        })
      }
      expect(() => Object.assign(grant, { expiresAt: 9000 })).toThrow(TypeError)
      expect(yield* Effect.flip(CapabilityGrant.make({ ...options, schemaVersion: "v2" }))).toMatchObject({
        code: "invalid_schema_version",
        field: "schema_version"
      })
      expect(
        yield* codeOf(CapabilityGrant.make({ ...options, schemaVersion: "openmed.agent.capability_validity.v1" }))
      ).toBe("ok")
      expect(yield* codeOf(CapabilityValidity.check(grant))).toBe("invalid_audience")
    })
  )

  it.effect("encodes a report's fields in their declared order", () =>
    Effect.gen(function* () {
      for (const now of [0, 1100, 1500, 3000]) {
        const report = yield* CapabilityValidity.check(grant, { ...terms, now })
        const json = yield* Schema.encodeEffect(CapabilityValidity.schema)(report)
        expect(json).toEqual(JSON.parse(CapabilityValidity.serialize(report)))
        expect(Object.keys(json).join()).toBe(
          "schema_version,capability_id,audience,status,reason_codes,evaluated_at,seconds_until_expiry"
        )
      }
    })
  )

  it.effect("stops a gate unless the verdict is valid, and costs no token", () =>
    Effect.gen(function* () {
      const consume = ApprovalVerifier.consume(yield* issueText(), expected)
      const gated = (now) => Effect.andThen(CapabilityValidity.requireValid(grant, { ...terms, now }), consume)
      expect(yield* Effect.flip(gated(3000))).toMatchObject({
        _tag: "CapabilityNotValid",
        reasonCodes: ["grant_expired"]
      })
      const codes = yield* Effect.forEach([0, 1100, 3000, 1500], (now) => codeOf(gated(now)))
      expect(codes).toEqual(["rejected", "not_yet_valid", "expired", "ok"])
    }).pipe(Effect.provide(TestApprovals.layer()))
  )
})
