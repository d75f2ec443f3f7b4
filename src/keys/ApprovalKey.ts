/**
 * Keys with an explicit algorithm and, if you like, a limit on their roles.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type * as Redacted from "effect/Redacted"
import * as Result from "effect/Result"
import type { ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Setting } from "../core/internal/Check.ts"
import * as Crypto from "../core/internal/crypto.ts"
import * as Format from "../core/internal/Format.ts"
import { unredact } from "../core/internal/unredact.ts"
import { ApprovalKey, hmacMaterial, readHmacSecret } from "./internal/Key.ts"

export type { ApprovalKey }

export interface Options {
  /** Limits the key to these exact roles, versions included. A limited key cannot sign or verify consent receipts. */
  readonly roles?: ReadonlyArray<string> | undefined
}

const readRoles = (options: Options = {}): ReadonlyArray<string> | undefined => {
  const { roles } = Setting.only(options, ["roles"])
  if (roles === undefined) return undefined
  if (!Array.isArray(roles)) return Setting.refuse("invalid_roles", "roles")
  return Object.freeze(Array.from(roles, (role) => Setting.expect(Format.role, role, "roles")))
}

/**
 * An HMAC-SHA-256 key of at least 32 random bytes, which are copied.
 *
 * Whoever can verify with it can also sign. Use {@link ed25519} where the executor must not be able to approve.
 *
 * @example
 * ```ts
 * import { ApprovalKey } from "effect-approvals"
 * import { randomBytes } from "node:crypto"
 *
 * const key = ApprovalKey.hmac(randomBytes(32), { roles: ["role:org.example/pharmacist"] })
 * ```
 */
export const hmac = (
  bytes: Uint8Array | Redacted.Redacted<Uint8Array>,
  options?: Options
): Effect.Effect<ApprovalKey, ApprovalInvalidConfiguration> =>
  Setting.run(() => new ApprovalKey(hmacMaterial(readHmacSecret(bytes)), readRoles(options)))

/**
 * An Ed25519 key, from a `KeyObject` or PEM text. A private key signs and verifies; a public key only verifies.
 *
 * OpenMed cannot verify Ed25519 tokens, and consent receipts always need an HMAC key.
 *
 * @example
 * ```ts
 * import { ApprovalKey } from "effect-approvals"
 * import { generateKeyPairSync } from "node:crypto"
 *
 * const { privateKey, publicKey } = generateKeyPairSync("ed25519")
 * const forReviewService = ApprovalKey.ed25519(privateKey)
 * const forExecutor = ApprovalKey.ed25519(publicKey)
 * ```
 */
export const ed25519 = (
  key: Crypto.KeyObject | string | Redacted.Redacted<Crypto.KeyObject | string>,
  options?: Options
): Effect.Effect<ApprovalKey, ApprovalInvalidConfiguration> =>
  Effect.suspend(() =>
    Setting.run(() => {
      const given = unredact(key)
      const parsed = Predicate.isString(given)
        ? Result.getOrUndefined(Result.try(() => Crypto.keyFromPem(given)))
        : given
      const secret = Setting.expect({ code: "invalid_key", is: Crypto.isEd25519Key }, parsed, "key")
      return new ApprovalKey({ algorithm: "ed25519", secret }, readRoles(options))
    })
  )
