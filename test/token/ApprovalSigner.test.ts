import { describe, expect, it } from "@effect/vitest"
import { Duration, Effect, Layer, Random } from "effect"
import { ApprovalSigner, KeyProvider } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { TestClock } from "effect/testing"
import { codeOf, expected, issueText, range } from "../support/fixtures.ts"

const Signer = Layer.provide(ApprovalSigner.layer(), KeyProvider.layerKey(TestApprovals.key))
const withSigner = Effect.provide(Signer)
const issue = (options) => ApprovalSigner.issue({ ...expected, ...options })

describe("ApprovalSigner", () => {
  it.effect("counts expiresIn from the issue time, in whole seconds", () =>
    Effect.gen(function* () {
      yield* TestClock.setTime(1_000_999)
      expect(yield* issue({ expiresIn: "5 minutes" })).toMatchObject({ issuedAt: 1000, expiresAt: 1300 })
      expect(yield* issue({ expiresIn: Duration.millis(2900) })).toMatchObject({ expiresAt: 1002 })
      expect(yield* issue({ expiresIn: "5 minutes", issuedAt: 900 })).toMatchObject({ expiresAt: 1200 })
    }).pipe(withSigner)
  )

  it.effect.each([
    [{ expiresIn: 3600 }, "invalid_duration", "expires_in"],
    [{ expiresIn: "300" }, "invalid_duration", "expires_in"],
    [{ expiresIn: "-5 minutes" }, "invalid_duration", "expires_in"],
    [{ expiresIn: Duration.infinity }, "invalid_duration", "expires_in"],
    [{ expiresIn: "500 millis" }, "invalid_lifetime", "expires_at"],
    [{ expiresIn: "901 seconds" }, "lifetime_exceeded", "token"],
    [{ expiresIn: "1 minute", expiresAt: 60 }, "invalid_expiry", "expires_at"],
    [{}, "invalid_timestamp", "expires_at"]
  ])("refuses %j", ([options, code, field]) =>
    Effect.map(Effect.flip(withSigner(issue(options))), (error) => expect(error).toMatchObject({ code, field }))
  )

  it.effect("allows 900 seconds and no skew by default", () =>
    Effect.gen(function* () {
      expect(yield* codeOf(issue({ expiresIn: "900 seconds" }))).toBe("ok")
      expect(yield* codeOf(issue({ issuedAt: 1, expiresAt: 60 }))).toBe("not_yet_valid")
    }).pipe(withSigner)
  )

  it.effect("never repeats a nonce, even under a seeded Random or when one Effect is run twice", () =>
    Effect.gen(function* () {
      const once = Random.withSeed(issueText(), "same")
      const nonces = yield* Effect.forEach(range(1000), () => Effect.map(once, (text) => JSON.parse(text).nonce))
      expect(new Set(nonces).size).toBe(1000)
      for (const nonce of nonces) expect(nonce).toMatch(/^nonce_[0-9a-f]{32}$/)
    }).pipe(withSigner)
  )
})
