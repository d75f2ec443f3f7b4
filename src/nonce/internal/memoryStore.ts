import * as Effect from "effect/Effect"
import { ApprovalClockRollback, ApprovalNonceStoreUnavailable } from "../../core/ApprovalError.ts"
import { type Claim, toClaim } from "./claim.ts"
import { ExpiringKeys, PURGE_LIMIT } from "./ExpiringKeys.ts"

const claimedNow = Effect.succeed(true)
const claimedBefore = Effect.succeed(false)

export const makeMemoryClaim = (capacity: number): Claim => {
  const claims = new ExpiringKeys()
  let latestPurged = -Infinity

  // Nothing yields between the check and the insert, so the claim is atomic.
  return toClaim((key, { expiresAt, now }) => {
    latestPurged = Math.max(latestPurged, claims.purge(now, PURGE_LIMIT))
    if (expiresAt <= latestPurged) return new ApprovalClockRollback()
    if (claims.expiryOf(key) !== undefined) return claimedBefore
    if (claims.size >= capacity) return new ApprovalNonceStoreUnavailable({ reason: { _tag: "Full" } })
    claims.set(key, expiresAt)
    return claimedNow
  })
}
