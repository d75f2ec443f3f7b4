import {
  ApprovalExpired,
  ApprovalInvalidLifetime,
  ApprovalLifetimeExceeded,
  ApprovalNotYetValid
} from "../../core/ApprovalError.ts"
import { Setting } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"

export interface ValidityOptions {
  /** The longest time from issue to expiry: 1 to 86,400, by default 900. Skew never adds to it. */
  readonly maxLifetimeSeconds?: number | undefined
  /** How far the hosts' clocks may differ: 0 to 300, by default 0. It widens both ends of a token's life. */
  readonly clockSkewSeconds?: number | undefined
}

export interface Limits {
  readonly maxLifetime: number
  readonly skew: number
}

export type ValidityError = ApprovalInvalidLifetime | ApprovalLifetimeExceeded | ApprovalNotYetValid | ApprovalExpired

const lifetimeLimit = Format.integer("invalid_lifetime_limit", 1, Format.MAX_LIFETIME_SECONDS)

/** Call inside `Setting.run`. */
export const readLimits = (options: ValidityOptions): Limits => ({
  maxLifetime: Setting.optional(lifetimeLimit, options.maxLifetimeSeconds, "max_lifetime_seconds") ?? 900,
  skew: Setting.optional(Format.skewSeconds, options.clockSkewSeconds, "clock_skew_seconds") ?? 0
})

/** Why a token is not valid at `now`, if it is not. Without an issue time (v1), the remaining life is limited. */
export const checkValidity = (
  { expiresAt, issuedAt }: { readonly issuedAt: number | undefined; readonly expiresAt: number },
  now: number,
  { maxLifetime, skew }: Limits
): ValidityError | undefined => {
  if (issuedAt !== undefined && expiresAt <= issuedAt) return new ApprovalInvalidLifetime()
  if (expiresAt - (issuedAt ?? now) > maxLifetime) return new ApprovalLifetimeExceeded()
  if (issuedAt !== undefined && issuedAt > now + skew) return new ApprovalNotYetValid()
  // Written this way round so that a clock that gives NaN denies.
  return now < expiresAt + skew ? undefined : new ApprovalExpired()
}
