/** The contract of a claim, and the checks around every store. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import {
  ApprovalClockRollback,
  ApprovalInvalidArgument,
  ApprovalNonceStoreUnavailable
} from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"

/** Both in Unix seconds. */
export interface ClaimWindow {
  /** The store may forget the claim at this time, and no sooner. */
  readonly expiresAt: number
  readonly now: number
}

export type ClaimError = ApprovalNonceStoreUnavailable | ApprovalClockRollback | ApprovalInvalidArgument

export type Claim = (nonceDigest: string, window: ClaimWindow) => Effect.Effect<boolean, ClaimError>

/** Where the hex digits of a digest start. */
export const HEX_OFFSET = "sha256:".length

/** Gives a store's claim only valid arguments, and only claims that have not already expired. */
export const validated =
  (claim: Claim): Claim =>
  (nonceDigest, given) =>
    Effect.suspend(() => {
      const window = Argument.run((): ClaimWindow => {
        Argument.expect(Format.digest, nonceDigest, "nonce_digest")
        return {
          expiresAt: Argument.expect(Format.timestamp, given.expiresAt, "expires_at"),
          now: Argument.expect(Format.timestamp, given.now, "now")
        }
      })
      if (Exit.isFailure(window)) return Exit.failCause(window.cause)
      return window.value.expiresAt > window.value.now ? claim(nonceDigest, window.value) : Effect.succeed(false)
    })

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
