/**
 * What `ApprovalVerifier.consumeAuthorization` gives, and what quorums count.
 *
 * Only a verifier makes one. It cannot be serialized, and a copy, clone or look-alike is refused.
 *
 * @module
 */
import { type ApprovalAuthorization, isMinted } from "./internal/Authorization.ts"

export type { ApprovalAuthorization }

/** Whether a value came from a verifier in this process. It may have expired since: check `expiresAt`. */
export const is: (value: unknown) => value is ApprovalAuthorization = isMinted
