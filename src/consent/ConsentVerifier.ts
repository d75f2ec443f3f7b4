/**
 * Verifies a consent receipt against one tool call, and uses it up.
 *
 * Unlike a token, a receipt that was sent with the wrong call is not used up.
 *
 * @module
 */
import type { Clock } from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import type { ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Setting } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { operation } from "../core/internal/telemetry.ts"
import { KeyProvider } from "../keys/KeyProvider.ts"
import { ExpiringKeys, PURGE_LIMIT } from "../nonce/internal/ExpiringKeys.ts"
import { NonceStore } from "../nonce/NonceStore.ts"
import type * as ConsentReceipt from "./ConsentReceipt.ts"
import { makeEagerVerify, type VerifyError } from "./internal/verify.ts"

export type { VerifyError }

export interface Options {
  /** How far ahead the issuer's clock may be: 0 to 300, by default 0. It never extends the expiry. */
  readonly clockSkewSeconds?: number | undefined
}

export type VerifyResult =
  | { readonly verified: true; readonly code: "verified" }
  | { readonly verified: false; readonly code: VerifyError["code"] }

type Verify<A, E> = (
  receipt: ConsentReceipt.Input | null | undefined,
  call: ConsentReceipt.Call
) => Effect.Effect<A, E, ConsentVerifier>

/** The service. Build it with {@link layer}. */
export class ConsentVerifier extends Context.Service<
  ConsentVerifier,
  {
    readonly verify: (
      receipt: unknown,
      call: ConsentReceipt.Call
    ) => Effect.Effect<ConsentReceipt.ConsentReceipt, VerifyError>
    readonly isConsumed: (receiptId: string) => Effect.Effect<boolean>
    readonly consumedReceiptIds: Effect.Effect<ReadonlyArray<string>>
  }
>()("effect-approvals/ConsentVerifier") {}

const verifying = operation("ConsentVerifier.verify")

const make = Effect.fnUntraced(function* (options: Options) {
  const skew = yield* Setting.run(() =>
    Setting.optional(
      Format.skewSeconds,
      Setting.only(options, ["clockSkewSeconds"]).clockSkewSeconds,
      "clock_skew_seconds"
    )
  )
  const verifyAndClaim = makeEagerVerify(yield* KeyProvider, yield* NonceStore, skew ?? 0)
  const consumed = new ExpiringKeys()

  /** Forgets expired ids, and gives the time. */
  const purge = (clock: Clock, limit: number): number => {
    const now = clock.currentTimeMillisUnsafe() / 1000
    consumed.purge(now, limit)
    return now
  }

  return ConsentVerifier.of({
    verify: (input, call) =>
      verifying.counted((clock) =>
        Effect.mapEager(verifyAndClaim(input, call, clock), (receipt) => {
          purge(clock, PURGE_LIMIT)
          consumed.set(receipt.receiptId, receipt.expiresAt)
          return receipt
        })
      ),
    isConsumed: (receiptId) =>
      Effect.clockWith((clock) => {
        const now = purge(clock, PURGE_LIMIT)
        return Effect.succeed(Predicate.isString(receiptId) && now < (consumed.expiryOf(receiptId) ?? now))
      }),
    consumedReceiptIds: Effect.clockWith((clock) => {
      purge(clock, Infinity)
      return Effect.succeed(consumed.keys().sort())
    })
  })
})

/** A verifier on the application's `KeyProvider` and `NonceStore`. The store decides how far replay protection reaches. */
export const layer = (
  options: Options = {}
): Layer.Layer<ConsentVerifier, ApprovalInvalidConfiguration, KeyProvider | NonceStore> =>
  Layer.fresh(Layer.effect(ConsentVerifier, make(options)))

/**
 * Verifies a receipt, uses it up, and gives it back parsed.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { type ConsentReceipt, ConsentVerifier } from "effect-approvals"
 *
 * const gated = (receipt: string | undefined, call: ConsentReceipt.Call) =>
 *   ConsentVerifier.verify(receipt, call).pipe(Effect.andThen(Effect.log("the tool runs")))
 * ```
 */
export const verify: Verify<ConsentReceipt.ConsentReceipt, VerifyError> = (receipt, call) =>
  ConsentVerifier.use((verifier) => verifier.verify(receipt, call))

/** Like {@link verify}, but a refusal is a result. It never fails, so you must check `verified` yourself. */
export const verifyResult: Verify<VerifyResult, never> = (receipt, call) =>
  Effect.match(verify(receipt, call), {
    onFailure: ({ code }): VerifyResult => ({ verified: false, code }),
    onSuccess: (): VerifyResult => ({ verified: true, code: "verified" })
  })

/** Whether this verifier accepted the receipt and it has not yet expired. For diagnostics: it never asks the store. */
export const isConsumed = (receiptId: string): Effect.Effect<boolean, never, ConsentVerifier> =>
  ConsentVerifier.use((verifier) => verifier.isConsumed(receiptId))

/** The sorted ids for which {@link isConsumed} is true. */
export const consumedReceiptIds: Effect.Effect<ReadonlyArray<string>, never, ConsentVerifier> = ConsentVerifier.use(
  (verifier) => verifier.consumedReceiptIds
)
