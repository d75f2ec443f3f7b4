import * as Effect from "effect/Effect"
import type {
  ApprovalInvalidConfiguration,
  ApprovalKeyProviderUnavailable,
  ApprovalUnknownKey
} from "../../core/ApprovalError.ts"
import { type ApprovalKey, fingerprintOf, servesRole } from "./Key.ts"
import { abandonable } from "../../core/internal/running.ts"
import { makeEagerTwins } from "../../core/internal/eager.ts"

/** How a lookup can fail. A key that is too short is an invalid configuration. */
export type LookupError = ApprovalUnknownKey | ApprovalKeyProviderUnavailable | ApprovalInvalidConfiguration

export type Lookup = (keyId: string) => Effect.Effect<ApprovalKey, LookupError>

const lookups = makeEagerTwins<Lookup, Lookup>()

/** The public face of a lookup that answers at once. It is lazy, so a saved Effect cannot outlive its key. */
export const toProvider = (eager: Lookup): { readonly get: Lookup } => ({
  get: lookups.pair((keyId) => Effect.suspend(() => eager(keyId)), eager)
})

/** How signers and verifiers get keys. */
export const eagerLookupOf = (provider: { readonly get: Lookup }): Lookup =>
  lookups.eagerOf(provider.get) ?? ((keyId) => abandonable(provider.get(keyId)))

/** A provider that is down voids nothing: only a key that is known to be gone does. */
export type KeyOutage = ApprovalKeyProviderUnavailable | ApprovalInvalidConfiguration

/** The key under an id today, or `undefined` if there is none. */
export const currentKey = (lookUp: Lookup, keyId: string): Effect.Effect<ApprovalKey | undefined, KeyOutage> =>
  Effect.catchTag(
    Effect.suspend(() => lookUp(keyId)),
    "ApprovalUnknownKey",
    () => Effect.undefined
  )

/** Whether today's key is still the one that verified an approval, and still serves its role. */
export const stillVouches = (key: ApprovalKey | undefined, fingerprint: string, role: string): boolean =>
  key !== undefined && fingerprintOf(key) === fingerprint && servesRole(key, role)
