/**
 * People, as the ledger sees them: it can tell them apart, but cannot say who they are.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type * as Redacted from "effect/Redacted"
import type * as Schema from "effect/Schema"
import type { ApprovalInvalidArgument } from "../core/ApprovalError.ts"
import { Argument } from "../core/internal/Check.ts"
import { hmacHex } from "../core/internal/crypto.ts"
import * as Format from "../core/internal/Format.ts"
import { unredact } from "../core/internal/unredact.ts"
import { MIN_SECRET_BYTES } from "../keys/internal/Key.ts"
import * as Formats from "./internal/formats.ts"

/** A Schema for pseudonyms in your own payloads. */
export const schema: Schema.Codec<string> = Formats.pseudonym.schema

const strongSecret: Format.Rule<Uint8Array, "invalid_secret"> = {
  code: "invalid_secret",
  is: (value): value is Uint8Array => Predicate.isUint8Array(value) && value.length >= MIN_SECRET_BYTES
}

/**
 * The text that stands for one person. Every service must use the same secret, of at least 32 bytes.
 *
 * Give the one stable id that your identity provider has for the person. Two ids, such as two spellings of an email
 * address, are two people.
 *
 * @example
 * ```ts
 * import { Principal } from "effect-approvals"
 *
 * declare const secret: Uint8Array
 * const reviewer = Principal.pseudonym(secret, "user-4711")
 * ```
 */
export const pseudonym = (
  secret: Uint8Array | Redacted.Redacted<Uint8Array>,
  userId: string
): Effect.Effect<string, ApprovalInvalidArgument> =>
  Effect.suspend(() =>
    Argument.run(() => {
      const bytes = Argument.expect(strongSecret, unredact(secret), "secret")
      // Two Unicode spellings of one id must not make two people.
      const id = Argument.expect(Format.identifier, userId, "user_id").normalize("NFC")
      const fingerprint = hmacHex(bytes, "effect-approvals.pseudonym-secret.v1").slice(0, 16)
      return `person:${fingerprint}:${hmacHex(bytes, `effect-approvals.pseudonym.v1\0${id}`)}`
    })
  )
