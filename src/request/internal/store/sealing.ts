/** AES-256-GCM under the ledger's secrets. A sealed value opens only in the place that it was sealed for. */
import { decrypt, encrypt } from "../../../core/internal/crypto.ts"
import type { Secret, Secrets } from "../secrets.ts"

const ID_BYTES = 8

const idOf = ({ realm }: Secret): Buffer => Buffer.from(realm.slice(-2 * ID_BYTES), "hex")

/** The secret's fingerprint, then the nonce, the ciphertext and the tag. */
export const seal = ([current]: Secrets, place: string, text: string): Buffer =>
  Buffer.concat([idOf(current), ...encrypt(current.sealingKey, place, text)])

export const sealerOf = (secrets: Secrets | undefined, sealed: Uint8Array): Secret | undefined =>
  secrets?.find((secret) => idOf(secret).equals(sealed.subarray(0, ID_BYTES)))

/** Throws if the value was changed, moved, or sealed under a secret that is not among these. */
export const unseal = (secrets: Secrets | undefined, place: string, sealed: Uint8Array): string => {
  const secret = sealerOf(secrets, sealed)
  if (secret === undefined) throw new Error("Sealed under another secret")
  return decrypt(secret.sealingKey, place, sealed.subarray(ID_BYTES))
}
