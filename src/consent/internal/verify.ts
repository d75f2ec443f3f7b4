/** The checks that a consent receipt passes, in the order that OpenMed runs them. */
import type { Clock } from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import { Argument } from "../../core/internal/Check.ts"
import { sha256Bytes } from "../../core/internal/crypto.ts"
import * as Key from "../../keys/internal/Key.ts"
import type { KeyProvider } from "../../keys/KeyProvider.ts"
import { type ClaimError, eagerClaimOf } from "../../nonce/internal/claim.ts"
import type { NonceStore } from "../../nonce/NonceStore.ts"
import * as Failure from "../ConsentError.ts"
import { type Call, claimedText, consentKeyEager, readBindingOrThrow } from "./call.ts"
import { ConsentReceipt, orInvalidReceipt, parseReceipt } from "./Receipt.ts"
import type { Binding, Claims, Parsed } from "./receiptFormat.ts"

/** Every way in which a receipt can be refused. */
export type VerifyError =
  | Failure.ConsentMissingReceipt
  | Failure.ConsentInvalidReceipt
  | Failure.ConsentKeyUnavailable
  | Failure.ConsentInvalidSignature
  | Failure.ConsentNotYetValid
  | Failure.ConsentExpired
  | Failure.ConsentDecisionDenied
  | Failure.ConsentBindingMismatch
  | Failure.ConsentReplay
  | Failure.ConsentNonceStoreUnavailable

type Outcome = Effect.Effect<ConsentReceipt, VerifyError>

const BOUND_FIELDS = ["client", "tool", "resource", "scope", "argumentDigest"] as const

const checkClaims = (claims: Claims, binding: Binding, now: number, skew: number): VerifyError | undefined => {
  if (claims.issuedAt > now + skew) return new Failure.ConsentNotYetValid()
  // Written this way round so that a clock that gives NaN denies.
  if (!(now < claims.expiresAt)) return new Failure.ConsentExpired()
  if (claims.decision !== "allow") return new Failure.ConsentDecisionDenied()
  return BOUND_FIELDS.every((field) => claims[field] === binding[field])
    ? undefined
    : new Failure.ConsentBindingMismatch()
}

const storeFailure = (error: ClaimError): Failure.ConsentNonceStoreUnavailable =>
  new Failure.ConsentNonceStoreUnavailable({
    reason: "reason" in error ? error.reason : { _tag: error.code === "clock_rollback" ? "ClockRollback" : "Unknown" }
  })

/** The function that this gives may use the receipt up as soon as it is called. */
export const makeEagerVerify = (
  keys: KeyProvider["Service"],
  store: NonceStore["Service"],
  skew: number
): ((input: unknown, call: Call, clock: Clock) => Outcome) => {
  const claim = eagerClaimOf(store)

  const checkAndClaim = (receipt: Parsed, binding: Binding, key: Key.ApprovalKey, now: number): Outcome => {
    if (!Key.verify(key, receipt.signedText, receipt.signature)) return new Failure.ConsentInvalidSignature()
    const refusal = checkClaims(receipt.claims, binding, now, skew)
    if (refusal !== undefined) return refusal

    // Rounded outwards, so the claim outlives the receipt's last fraction of a second.
    const window = { expiresAt: Math.ceil(receipt.claims.expiresAt), now: Math.floor(now) }
    return Effect.flatMapEager(
      Effect.mapErrorEager(
        claim(sha256Bytes(claimedText(receipt.claims.receiptId)), window, receipt.claims.issuedAt),
        storeFailure
      ),
      (isFirst): Outcome => (isFirst ? Effect.succeed(new ConsentReceipt(receipt)) : new Failure.ConsentReplay())
    )
  }

  return (input, call, clock) => {
    if (Predicate.isNullish(input)) return new Failure.ConsentMissingReceipt()
    const receipt = parseReceipt(input)
    if (Exit.isFailure(receipt)) return Exit.failCause(receipt.cause)
    const binding = orInvalidReceipt(Argument.run(() => readBindingOrThrow(call, receipt.value.claims)))
    if (Exit.isFailure(binding)) return Exit.failCause(binding.cause)
    return Effect.flatMapEager(consentKeyEager(keys, receipt.value.claims.keyId), (key) =>
      checkAndClaim(receipt.value, binding.value, key, clock.currentTimeMillisUnsafe() / 1000)
    )
  }
}
