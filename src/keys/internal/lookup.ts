import * as Effect from "effect/Effect"
import type {
  ApprovalInvalidConfiguration,
  ApprovalKeyProviderUnavailable,
  ApprovalUnknownKey
} from "../../core/ApprovalError.ts"
import type { ApprovalKey } from "./Key.ts"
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
