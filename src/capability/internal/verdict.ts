import type { ReasonCode } from "../CapabilityError.ts"
import type { CapabilityGrant } from "./Grant.ts"

export interface Conditions {
  readonly now: number
  readonly audience: string
  readonly skew: number
  readonly maxLifetime: number
}

export interface Verdict {
  readonly status: "valid" | "not_yet_valid" | "expired" | "rejected"
  readonly reasonCodes: ReadonlyArray<ReasonCode>
}

/** Collects every finding. The worst decides the status: rejected, then expired, then not yet valid. */
export const verdict = (grant: CapabilityGrant, { audience, maxLifetime, now, skew }: Conditions): Verdict => {
  const reasonCodes: Array<ReasonCode> = []
  if (grant.audience !== audience) reasonCodes.push("audience_mismatch")
  if (grant.issuedAt > now + skew) reasonCodes.push("clock_skew_exceeded")
  if (grant.expiresAt - grant.issuedAt > maxLifetime) reasonCodes.push("lifetime_exceeded")
  const isRejected = reasonCodes.length > 0

  const isEarly = now + skew < (grant.notBefore ?? grant.issuedAt)
  const isExpired = now - skew > grant.expiresAt
  if (isEarly) reasonCodes.push("grant_not_yet_valid")
  if (isExpired) reasonCodes.push("grant_expired")

  return { status: isRejected ? "rejected" : isExpired ? "expired" : isEarly ? "not_yet_valid" : "valid", reasonCodes }
}
