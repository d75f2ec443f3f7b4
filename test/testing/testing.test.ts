import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { ApprovalLedger, ApprovalVerifier, ConsentVerifier, NonceStore } from "effect-approvals"
import { NonceStoreContract, TestApprovals } from "effect-approvals/testing"
import { TestClock } from "effect/testing"
import {
  authorize,
  call,
  codeOf,
  collect,
  consentText,
  expected,
  finance,
  issueText,
  openRefund,
  outcomeOf,
  refundPolicy
} from "../support/fixtures.ts"

describe("TestApprovals", () => {
  const policies = [refundPolicy]

  it.effect("is empty and repeatable at each build, and follows the TestClock", () =>
    Effect.gen(function* () {
      const scenario = Effect.gen(function* () {
        yield* TestClock.setTime(0)
        const token = yield* issueText()
        const results = [
          JSON.parse(token).nonce,
          yield* codeOf(ApprovalVerifier.consume(token, expected)),
          yield* codeOf(ConsentVerifier.verify(yield* consentText(), call)),
          (yield* collect("slot", [yield* authorize(finance)])).approvedCount,
          (yield* openRefund()).id,
          (yield* ApprovalLedger.list()).items.length
        ]
        yield* TestClock.adjust("5 minutes")
        return [...results, yield* codeOf(ApprovalVerifier.consume(token, expected))]
      }).pipe(Effect.provide(TestApprovals.layer({ policies })))
      const padded = (count) => String(count).padStart(32, "0")
      const results = [`nonce_${padded(1)}`, "ok", "ok", 1, `request_${padded(4)}`, 1, "expired"]
      expect([yield* scenario, yield* scenario]).toEqual([results, results])
    })
  )

  it.effect.each([
    [{ keys: TestApprovals.layerFailingKeys }, issueText(), "key_provider_unavailable"],
    [
      { nonceStore: TestApprovals.layerFailingNonceStore("Locked") },
      authorize(finance),
      "nonce_store_unavailable Locked"
    ],
    [{ database: TestApprovals.layerFailingDatabase() }, openRefund(), "store_unavailable Unreachable"]
  ])("takes a failing dependency (%#)", ([options, effect, outcome]) =>
    Effect.map(Effect.provide(outcomeOf(effect), TestApprovals.layer({ policies, ...options })), (actual) =>
      expect(actual).toBe(outcome)
    )
  )
})

describe("NonceStoreContract", () => {
  const mapStore =
    ({ beforeInsert = Effect.void, tidy = () => {} }) =>
    () => {
      const claims = new Map()
      return Layer.succeed(NonceStore.NonceStore, {
        claim: (digest, { expiresAt, now }) =>
          Effect.suspend(() => {
            tidy(claims, now)
            return claims.has(digest)
              ? Effect.succeed(false)
              : Effect.map(beforeInsert, () => Boolean(claims.set(digest, expiresAt)))
          })
      })
    }
  const purging = (early) => (claims, now) => {
    if (claims.size < 400) for (const [digest, expiresAt] of claims) if (expiresAt - early <= now) claims.delete(digest)
  }
  const stepsBack = "must refuse a replay when the clock steps back past a purge"

  it.effect.each([
    ["is sound", {}, []],
    ["is not atomic", { beforeInsert: Effect.yieldNow }, ["must let exactly one of many concurrent claims win"]],
    [
      "evicts when it is full",
      { tidy: (claims) => claims.size > 1000 && claims.delete(claims.keys().next().value) },
      ["must not evict a live claim to make room"]
    ],
    ["evicts a second early", { tidy: purging(1) }, ["must keep a claim through its last second", stepsBack]],
    ["has no watermark", { tidy: purging(0) }, [stepsBack]]
  ])("reports the right rules for a store that %s", ([, faults, rules]) =>
    Effect.gen(function* () {
      const outcomes = yield* Effect.forEach(NonceStoreContract.cases(mapStore(faults)), ({ run }) =>
        Effect.match(run, { onSuccess: () => [], onFailure: ({ rule }) => [rule] })
      )
      expect(outcomes.flat()).toEqual(rules)
    })
  )
})
