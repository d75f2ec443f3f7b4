/** What is inside an `ApprovalKey`, and signing with it. Tokens, votes and consent receipts all sign here. */
import * as Equal from "effect/Equal"
import * as Inspectable from "effect/Inspectable"
import * as Predicate from "effect/Predicate"
import { Setting } from "../../core/internal/Check.ts"
import * as Crypto from "../../core/internal/crypto.ts"
import { unredact } from "../../core/internal/unredact.ts"

export type Algorithm = "hmac-sha256" | "ed25519"

interface Material {
  readonly algorithm: Algorithm
  readonly secret: Crypto.KeyObject
  fingerprint?: string
}

let materialOf: (key: ApprovalKey) => Material

/** A signing or verifying key. It never prints its bytes. */
export class ApprovalKey extends Inspectable.Class {
  readonly algorithm: Algorithm
  /** The only roles that the key may sign and verify for, or `undefined` for any. */
  readonly roles: ReadonlyArray<string> | undefined
  readonly #material: Material

  constructor(material: Material, roles: ReadonlyArray<string> | undefined) {
    super()
    this.algorithm = material.algorithm
    this.roles = roles
    this.#material = material
    // Effect would compare only the public properties, and find all keys equal.
    Equal.byReferenceUnsafe(this)
  }

  toJSON(): unknown {
    return { _id: "ApprovalKey", algorithm: this.algorithm }
  }

  static {
    materialOf = (key: ApprovalKey): Material => key.#material
  }
}

export const SIGNATURE_PATTERNS = {
  "hmac-sha256": "hmac-sha256:[0-9a-f]{64}",
  ed25519: "ed25519:[0-9a-f]{128}"
} satisfies Record<Algorithm, string>

/** Everyone knows a wiped array, and a public key file that was read as bytes. */
export const isSecret = (bytes: unknown): bytes is Uint8Array =>
  Predicate.isUint8Array(bytes) && bytes.length >= 32 && bytes.some((byte) => byte !== 0) && !Crypto.isKeyFile(bytes)

export const readHmacSecret = (input: unknown): Uint8Array =>
  Setting.expect({ code: "invalid_key", is: isSecret }, unredact(input), "key")

export const hmacMaterial = (bytes: Uint8Array): Material => ({
  algorithm: "hmac-sha256",
  secret: Crypto.secretKey(bytes)
})

// A live map is read on every call, so each array is imported once, for as long as its bytes stay the same.
const imported = new WeakMap<Uint8Array, { readonly bytes: Uint8Array; readonly key: ApprovalKey }>()

/** The key holds a copy of the bytes. */
export const readKeyOrThrow = (input: unknown): ApprovalKey => {
  if (input instanceof ApprovalKey) return input
  const given = unredact(input)
  if (Predicate.isUint8Array(given)) {
    const known = imported.get(given)
    if (known !== undefined && Buffer.compare(known.bytes, given) === 0) return known.key
  }

  const bytes = readHmacSecret(given)
  const key = new ApprovalKey(hmacMaterial(bytes), undefined)
  imported.set(bytes, { bytes: new Uint8Array(bytes), key })
  return key
}

export const servesRole = (key: ApprovalKey, role: string): boolean => key.roles?.includes(role) ?? true

/** Names a key without revealing it. A private key and its public key have the same one. */
export const fingerprintOf = (key: ApprovalKey): string => {
  const material = materialOf(key)
  return (material.fingerprint ??=
    material.algorithm === "ed25519"
      ? Crypto.ed25519PublicPart(material.secret)
      : Crypto.hmacHex(material.secret, "effect-approvals.key-fingerprint.v1").slice(0, 32))
}

export const canSign = (key: ApprovalKey): boolean => materialOf(key).secret.type !== "public"

export const sign = (key: ApprovalKey, text: string): string => {
  const material = materialOf(key)
  return material.algorithm === "hmac-sha256"
    ? `hmac-sha256:${Crypto.hmacHex(material.secret, text)}`
    : `ed25519:${Crypto.ed25519SignHex(material.secret, text)}`
}

/** The key decides the algorithm; a signature of the other kind never matches. */
export const verify = (key: ApprovalKey, text: string, signature: string): boolean => {
  const { algorithm, secret } = materialOf(key)
  const matches = algorithm === "hmac-sha256" ? Crypto.hmacMatches : Crypto.ed25519Verify
  const prefix = algorithm === "hmac-sha256" ? "hmac-sha256:" : "ed25519:"
  return signature.startsWith(prefix) && matches(secret, text, signature.slice(prefix.length))
}
