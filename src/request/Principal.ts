/**
 * People, as the ledger sees them: it can tell them apart, but cannot say who they are.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import type { ApprovalInvalidArgument } from "../core/ApprovalError.ts"
import { Argument } from "../core/internal/Check.ts"
import * as Formats from "./internal/formats.ts"
import { pseudonymIn, readUserId, realmOfSecret } from "./internal/pseudonyms.ts"
import { secretBytes, type SecretInput } from "./internal/secrets.ts"

export { Person, Reviewer, Who } from "./internal/people.ts"

/** A Schema for pseudonyms in your own payloads. */
export const schema: Schema.Codec<string> = Formats.pseudonym.schema

/**
 * The text that stands for one person. Every service must use the same secret, of at least 32 bytes.
 *
 * Give the one stable id that your identity provider has for the person. An email address or a UUID is read in lower
 * case. Any other id is opaque, so two spellings of it are two people.
 *
 * @example
 * ```ts
 * import { Principal } from "effect-approvals"
 *
 * declare const secret: Uint8Array
 * const reviewer = Principal.pseudonym(secret, "user-4711")
 * ```
 */
export const pseudonym = (secret: SecretInput, userId: string): Effect.Effect<string, ApprovalInvalidArgument> =>
  Effect.suspend(() =>
    Argument.run(() => {
      const bytes = secretBytes(secret) ?? Argument.refuse("invalid_secret", "secret")
      return pseudonymIn(realmOfSecret(bytes), bytes, readUserId(userId, "user_id"))
    })
  )
