import * as Effect from "effect/Effect"
import { ApprovalClockRollback, ApprovalNonceStoreUnavailable } from "../../core/ApprovalError.ts"
import { type Claim, HEX_OFFSET, validated } from "./claim.ts"
import { ExpiringKeys, PURGE_LIMIT } from "./ExpiringKeys.ts"

const scratch = Buffer.alloc(32)

/** The digest's 32 bytes as a one-byte string, which takes under half the memory of its text. */
const compact = (digest: string): string => {
  scratch.write(digest.slice(HEX_OFFSET), "hex")
  return scratch.toString("latin1")
}

export const makeMemoryClaim = (capacity: number): Claim => {
  const claims = new ExpiringKeys()
  let latestPurged = -Infinity

  // Nothing yields between the check and the insert, so the claim is atomic.
  return validated((nonceDigest, { expiresAt, now }) => {
    latestPurged = Math.max(latestPurged, claims.purge(now, PURGE_LIMIT))
    if (expiresAt <= latestPurged) return new ApprovalClockRollback()
    const key = compact(nonceDigest)
    if (claims.expiryOf(key) !== undefined) return Effect.succeed(false)
    if (claims.size >= capacity) return new ApprovalNonceStoreUnavailable({ reason: { _tag: "Full" } })
    claims.set(key, expiresAt)
    return Effect.succeed(true)
  })
}
