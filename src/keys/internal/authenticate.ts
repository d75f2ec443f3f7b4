import { ApprovalInvalidSignature, ApprovalKeyRoleNotAllowed } from "../../core/ApprovalError.ts"
import { type ApprovalKey, servesRole, verify } from "./Key.ts"

/** A token or a vote, as parsed. */
export interface Signed {
  /** Canonical JSON, in which the signature is the last field. */
  readonly text: string
  readonly signature: string
  readonly reviewerRole: string
}

const SIGNATURE_FIELD_LENGTH = ',"signature":""}'.length

/** Adds a signature to the canonical JSON of the other fields. */
export const withSignature = (claims: string, signature: string): string =>
  `${claims.slice(0, -1)},"signature":"${signature}"}`

/** Why this key does not vouch for the document, if it does not. */
export const authenticate = (
  key: ApprovalKey,
  { reviewerRole, signature, text }: Signed,
  field: "token" | "vote"
): ApprovalInvalidSignature | ApprovalKeyRoleNotAllowed | undefined => {
  const claims = `${text.slice(0, -signature.length - SIGNATURE_FIELD_LENGTH)}}`
  if (!verify(key, claims, signature)) return new ApprovalInvalidSignature({ field })
  return servesRole(key, reviewerRole) ? undefined : new ApprovalKeyRoleNotAllowed()
}
