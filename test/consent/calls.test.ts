import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { ConsentVerifier } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { call, codeOf, consentText, refundPolicy } from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"

const inMemory = (options) => Effect.provide(TestApprovals.layer({ policies: [refundPolicy], ...options }))

it.effect("a consent call needs every name, when issuing and when verifying", () =>
  Effect.gen(function* () {
    expect(yield* codeOf(consentText({ client: undefined }))).toBe("invalid_identifier")
    expect(yield* codeOf(ConsentVerifier.verify(yield* consentText(), { ...call, client: undefined }))).toBe(
      "invalid_receipt"
    )
    expect(yield* codeOf(consentText({ issuedAt: 2 ** 53, expiresAt: 2 ** 53 + 2 }))).toBe("invalid_timestamp")
  }).pipe(inMemory())
)

it.effect("consumedReceiptIds forgets expired ids by itself", () =>
  Effect.gen(function* () {
    yield* ConsentVerifier.verify(yield* consentText(), call)
    yield* setSeconds(300)
    expect(yield* ConsentVerifier.consumedReceiptIds).toEqual([])
  }).pipe(inMemory())
)
