import { deriveKey, ed25519FromSeed, ed25519PublicPart, sha256 } from "../../core/internal/crypto.ts"
import { ApprovalKey } from "../../keys/internal/Key.ts"
import type { Secret } from "../../request/internal/secrets.ts"

/** The Ed25519 key that a secret signs votes and evidence with. Its id changes with the secret. */
export const voteKeyOf = ({ root }: Secret): { readonly keyId: string; readonly key: ApprovalKey } => {
  const secret = ed25519FromSeed(deriveKey(root, "effect-approvals.vote-key.v1"))
  return {
    keyId: `key-${sha256(ed25519PublicPart(secret)).slice(-16)}`,
    key: new ApprovalKey({ algorithm: "ed25519", secret }, undefined)
  }
}
