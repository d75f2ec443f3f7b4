/** A ledger's secrets. Each use of one has a key of its own. */
import * as Predicate from "effect/Predicate"
import type * as Redacted from "effect/Redacted"
import { Setting } from "../../core/internal/Check.ts"
import { deriveKey, type KeyObject, secretKey } from "../../core/internal/crypto.ts"
import { unredact } from "../../core/internal/unredact.ts"
import { isSecret } from "../../keys/internal/Key.ts"
import { realmOfSecret } from "./pseudonyms.ts"

/** At least 32 random bytes, or those bytes in hex, as `npx effect-approvals keygen` prints them. */
export type SecretInput = Uint8Array | string | Redacted.Redacted<Uint8Array | string>

export interface Secret {
  /** With which its pseudonyms begin. */
  readonly realm: string
  readonly root: KeyObject
  readonly sealingKey: KeyObject
}

/** The one in use, and then the former ones. */
export type Secrets = readonly [Secret, ...Array<Secret>]

export const secretBytes = (input: unknown): Uint8Array | undefined => {
  const given = unredact(input)
  if (!Predicate.isString(given)) return isSecret(given) ? given : undefined
  const text = given.trim()
  // Not `Buffer.from`, which would leave the secret in a pool that other buffers share.
  const bytes = Buffer.alloc(text.length >> 1)
  return bytes.write(text, "hex") * 2 === text.length && isSecret(bytes) ? bytes : undefined
}

const readSecret = (input: unknown, field: string): Secret => {
  const root = secretKey(secretBytes(input) ?? Setting.refuse("invalid_secret", field))
  return { realm: realmOfSecret(root), root, sealingKey: secretKey(deriveKey(root, "effect-approvals.sealing.v1")) }
}

/** Throws an `ApprovalInvalidConfiguration`. */
export const readSecrets = (secret: unknown, former: ReadonlyArray<unknown> = []): Secrets =>
  Array.isArray(former)
    ? [readSecret(secret, "secret"), ...former.map((one) => readSecret(one, "former_secrets"))]
    : Setting.refuse("invalid_options", "former_secrets")
