/** The contract of a claim, and the checks around every store. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import {
  ApprovalClockRollback,
  ApprovalInvalidArgument,
  ApprovalNonceStoreUnavailable
} from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import { makeEagerTwins } from "../../core/internal/eager.ts"

/** Both in Unix seconds. */
export interface ClaimWindow {
  /** The store may forget the claim at this time, and no sooner. */
  readonly expiresAt: number
  readonly now: number
}

export type ClaimError = ApprovalNonceStoreUnavailable | ApprovalClockRollback | ApprovalInvalidArgument

export type Claim = (nonceDigest: string, window: ClaimWindow) => Effect.Effect<boolean, ClaimError>

/** It may claim as soon as it is called. Its arguments are known to be valid, and the digest is as `sha256Bytes` gives it. */
export type EagerClaim = (
  digestBytes: string,
  window: ClaimWindow,
  issuedAt?: number
) => Effect.Effect<boolean, ClaimError>

const claims = makeEagerTwins<Claim, EagerClaim>()

/** The public face of one of our own stores. It passes on only valid claims that have not already expired. */
export const toClaim = (eager: EagerClaim): Claim => {
  const claim: Claim = (nonceDigest, given) =>
    Effect.suspend(() =>
      Effect.flatMapEager(
        Argument.run(() => ({
          hex: Argument.expect(Format.digest, nonceDigest, "nonce_digest").slice("sha256:".length),
          expiresAt: Argument.expect(Format.timestamp, given.expiresAt, "expires_at"),
          now: Argument.expect(Format.timestamp, given.now, "now")
        })),
        (valid) =>
          valid.expiresAt > valid.now
            ? eager(Buffer.from(valid.hex, "hex").toString("latin1"), valid)
            : Effect.succeed(false)
      )
    )
  return claims.pair(claim, eager)
}

const CLAIM_ERRORS = [ApprovalNonceStoreUnavailable, ApprovalClockRollback, ApprovalInvalidArgument]

const isClaimError = (error: unknown): error is ClaimError => CLAIM_ERRORS.some((Failure) => error instanceof Failure)

const toClaimError = (cause: Cause.Cause<unknown>): Effect.Effect<never, ClaimError> => {
  const error = Cause.squash(cause)
  return isClaimError(error) ? error : new ApprovalNonceStoreUnavailable({ reason: { _tag: "Unknown" } })
}

const onlyIfTrue = (answer: unknown): Effect.Effect<boolean> => Effect.succeed(answer === true)

/** Claims in a store that may be an application's own. Any answer but `true` denies, and its own errors stay inside. */
export const claimOrDeny = (
  store: { readonly claim: Claim },
  nonceDigest: string,
  window: ClaimWindow
): Effect.Effect<boolean, ClaimError> =>
  Effect.matchCauseEffect(
    Effect.suspend(() => store.claim(nonceDigest, window)),
    { onSuccess: onlyIfTrue, onFailure: toClaimError }
  )

/** How a verifier claims: straight into one of our own stores, or else through the store's public face. */
export const eagerClaimOf = (store: { readonly claim: Claim }): EagerClaim =>
  claims.eagerOf(store.claim) ??
  ((digestBytes, window) => claimOrDeny(store, `sha256:${Buffer.from(digestBytes, "latin1").toString("hex")}`, window))
