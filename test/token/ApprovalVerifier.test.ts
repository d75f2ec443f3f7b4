import { describe, expect, it } from "@effect/vitest"
import { Clock, Context, Effect, Layer } from "effect"
import { ApprovalAuthorization, ApprovalToken, ApprovalVerifier, KeyProvider, NonceStore } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { TestClock } from "effect/testing"
import { inspect } from "node:util"
import { authorize, codeOf, digest, expected, finance, issueText, Refund, refund } from "../support/fixtures.ts"

const withServices = Effect.provide(TestApprovals.layer())
const consume = (token) => codeOf(ApprovalVerifier.consume(token, expected))

describe("ApprovalVerifier.dispatch", () => {
  it.effect("runs the effect once, and gives its result with the receipt", () =>
    Effect.gen(function* () {
      let runs = 0
      const token = yield* issueText()
      const dispatch = ApprovalVerifier.dispatch(
        token,
        expected,
        Effect.sync(() => ++runs)
      )
      expect(yield* dispatch).toMatchObject({ result: 1, receipt: { code: "approved", tokenDigest: digest(token) } })
      expect(yield* codeOf(dispatch)).toBe("replayed")
      expect(runs).toBe(1)
    }).pipe(withServices)
  )

  it.effect("costs no token when there is nothing to run, as with guard", () =>
    Effect.gen(function* () {
      const target = { ...expected, actionDigest: yield* Refund.digest(refund) }
      const token = yield* issueText(target)
      expect(yield* codeOf(ApprovalVerifier.dispatch(token, target, () => Effect.void))).toBe("invalid_options")
      expect(yield* codeOf(ApprovalVerifier.guard(Refund, target, Effect.void)(refund, token))).toBe("invalid_options")
      expect(yield* codeOf(ApprovalVerifier.consume(token, target))).toBe("ok")
    }).pipe(withServices)
  )

  it.effect("leaves the token used when the effect fails", () =>
    Effect.gen(function* () {
      const token = yield* issueText()
      expect(yield* Effect.flip(ApprovalVerifier.dispatch(token, expected, Effect.fail("declined")))).toBe("declined")
      expect(yield* consume(token)).toBe("replayed")
    }).pipe(withServices)
  )

  const storeOf = (claim) => Layer.succeed(NonceStore.NonceStore, { claim })
  it.effect.each([
    ["fails", TestApprovals.layerFailingNonceStore(), "nonce_store_unavailable"],
    ["dies", storeOf(() => Effect.die("bug")), "nonce_store_unavailable"],
    ["fails with its own error", storeOf(() => Effect.fail(new Error("redis://secret"))), "nonce_store_unavailable"],
    ["throws", storeOf(() => JSON.parse("{")), "nonce_store_unavailable"],
    ["answers with something truthy", storeOf(() => Effect.succeed({ rows: 0 })), "replayed"]
  ])("does not run the effect when the store %s", ([, nonceStore, code]) =>
    Effect.gen(function* () {
      expect(yield* codeOf(ApprovalVerifier.dispatch(yield* issueText(), expected, Effect.die("ran")))).toBe(code)
    }).pipe(Effect.provide(TestApprovals.layer({ nonceStore })))
  )
})

describe("ApprovalVerifier.guard", () => {
  const guarded = ApprovalVerifier.guard(Refund, { reviewerRole: finance }, (input, { receipt }) =>
    Effect.succeed({ input, receipt })
  )
  const approval = Effect.flatMap(Refund.digest(refund), (actionDigest) => issueText({ actionDigest }))

  it.effect("gives the handler only what was approved", () =>
    Effect.gen(function* () {
      const token = yield* approval
      expect(yield* codeOf(guarded({ ...refund, payee: "smuggled" }, token))).toBe("invalid_input")
      const { receipt, result } = yield* guarded(refund, token)
      expect(result).toEqual({ input: refund, receipt })
    }).pipe(withServices)
  )

  it.effect("refuses an edited input, and an invalid one costs no token", () =>
    Effect.gen(function* () {
      const token = yield* approval
      expect(yield* codeOf(guarded({ ...refund, cents: "5000" }, token))).toBe("invalid_input")
      expect(yield* codeOf(guarded({ ...refund, cents: 5001 }, token))).toBe("action_mismatch")
      expect(yield* codeOf(guarded(refund, token))).toBe("replayed")
    }).pipe(withServices)
  )

  it.effect("is not fooled by an input that changes after it is hashed", () =>
    Effect.gen(function* () {
      let [reads, switchAt] = [0, 0]
      const shifting = {
        order: refund.order,
        get cents() {
          return reads++ < switchAt ? 5000 : 999_999
        }
      }
      const inputs = []
      const recording = ApprovalVerifier.guard(Refund, { reviewerRole: finance }, (input) =>
        Effect.sync(() => inputs.push({ ...input }))
      )
      for (switchAt = 0; switchAt < 6; switchAt++, reads = 0) yield* Effect.ignore(recording(shifting, yield* approval))
      expect(new Set(inputs.map(({ cents }) => cents))).toEqual(new Set([5000]))
    }).pipe(withServices)
  )
})

describe("ApprovalVerifier", () => {
  it.effect("uses nothing up until the Effect runs", () =>
    Effect.gen(function* () {
      const [verifier, store, token] = [
        yield* ApprovalVerifier.ApprovalVerifier,
        yield* NonceStore.NonceStore,
        yield* issueText()
      ]
      const [consuming, claiming] = [
        codeOf(verifier.consume(token, expected)),
        store.claim(digest(1), { expiresAt: 9, now: 0 })
      ]
      verifier.consumeAuthorization(token, expected)
      expect([yield* consuming, yield* consuming, yield* claiming, yield* claiming]).toEqual([
        "ok",
        "replayed",
        true,
        false
      ])
      expect(yield* NonceStore.claim(digest(JSON.parse(token).nonce), { expiresAt: 9, now: 0 })).toBe(false)
    }).pipe(withServices)
  )

  it.effect("reads the signed text, not a token object's properties", () =>
    Effect.gen(function* () {
      const token = yield* ApprovalToken.parse(yield* issueText({ actionDigest: digest("other") }))
      expect(yield* consume(Object.assign(token, expected))).toBe("action_mismatch")
    }).pipe(withServices)
  )

  it.effect("reads the time after a slow key lookup", () =>
    Effect.gen(function* () {
      const token = yield* withServices(issueText())
      const keys = KeyProvider.layer(() => Effect.as(TestClock.adjust("5 minutes"), TestApprovals.key))
      expect(yield* Effect.provide(consume(token), TestApprovals.layer({ keys }))).toBe("expired")
    })
  )

  it.effect("denies when the clock gives NaN", () =>
    Effect.gen(function* () {
      const broken = { ...(yield* Clock.Clock), currentTimeMillisUnsafe: () => NaN }
      expect(yield* Effect.provideService(consume(yield* issueText()), Clock.Clock, broken)).toBe("expired")
    }).pipe(withServices)
  )

  it.effect("keeps a claim long enough for a laxer verifier on the same store", () =>
    Effect.gen(function* () {
      const token = yield* issueText()
      expect(yield* consume(token)).toBe("ok")
      yield* TestClock.adjust("599 seconds")
      expect(yield* Effect.provide(consume(token), ApprovalVerifier.layer({ clockSkewSeconds: 300 }))).toBe("replayed")
    }).pipe(withServices)
  )

  it.effect("is built anew for each store, though it is one Layer value", () =>
    Effect.gen(function* () {
      const Verifier = ApprovalVerifier.layer()
      const named = (name) =>
        Layer.effect(Context.Service(name), ApprovalVerifier.ApprovalVerifier).pipe(
          Layer.provide(Layer.provide(Verifier, NonceStore.layerMemory()))
        )
      const both = yield* Layer.build(Layer.merge(named("a"), named("b")))
      const token = yield* issueText()
      for (const name of ["a", "b"]) {
        expect(yield* codeOf(Context.get(both, Context.Service(name)).consume(token, expected))).toBe("ok")
      }
    }).pipe(withServices)
  )

  it.effect.each([
    [{ allowV1: "false" }, "invalid_options", "allow_v1"],
    [{ legacyKeyId: "Old" }, "invalid_key_id", "key_id"],
    [{ clockSkewSeconds: 301 }, "invalid_skew_limit", "clock_skew_seconds"]
  ])("refuses the options %j", ([options, code, field]) =>
    Effect.map(Effect.flip(withServices(Layer.build(ApprovalVerifier.layer(options)))), (error) =>
      expect(error).toMatchObject({ _tag: "ApprovalInvalidConfiguration", code, field })
    )
  )
})

describe("ApprovalAuthorization", () => {
  it.effect("cannot be edited, and prints only its receipt", () =>
    Effect.gen(function* () {
      const authorization = yield* authorize(finance)
      expect(ApprovalAuthorization.is(authorization)).toBe(true)
      expect(() => Object.defineProperty(authorization, "reviewerRole", { value: "x" })).toThrow(TypeError)
      expect(() => Object.assign(authorization.receipt, { actionDigest: "x" })).toThrow(TypeError)
      expect(JSON.parse(JSON.stringify(authorization))).toEqual({
        _id: "ApprovalAuthorization",
        receipt: authorization.receipt
      })
      for (const printed of [inspect(authorization), String(authorization)])
        expect(printed).not.toMatch(/finance|\b300\b/)
    }).pipe(withServices)
  )
})
