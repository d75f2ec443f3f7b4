import * as Effect from "effect/Effect"
import type {
  ApprovalInvalidConfiguration,
  ApprovalKeyProviderUnavailable,
  ApprovalUnknownKey
} from "../../core/ApprovalError.ts"
import { type ApprovalKey, fingerprintOf, servesRole } from "./Key.ts"
import { abandonable } from "../../core/internal/running.ts"

/** How a lookup can fail. A key that is too short is an invalid configuration. */
export type LookupError = ApprovalUnknownKey | ApprovalKeyProviderUnavailable | ApprovalInvalidConfiguration

export type Lookup = (keyId: string) => Effect.Effect<ApprovalKey, LookupError>

const directLookups = new WeakMap<Lookup, Lookup>()

/** The public face of a lookup that answers at once. It is lazy, so a saved Effect cannot outlive its key. */
export const toProvider = (direct: Lookup): { readonly get: Lookup } => {
  const get: Lookup = (keyId) => Effect.suspend(() => direct(keyId))
  directLookups.set(get, direct)
  return { get }
}

/** How signers and verifiers get keys. It may look one up as soon as it is called, so call it inside a running Effect. */
export const directLookupOf = (provider: { readonly get: Lookup }): Lookup =>
  directLookups.get(provider.get) ?? ((keyId) => abandonable(provider.get(keyId)))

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
