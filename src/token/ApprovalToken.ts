/**
 * A token is a bearer credential: whoever holds its text can use the approval. Never log that text.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import type { ApprovalLegacyTokenDisabled, ApprovalMalformed } from "../core/ApprovalError.ts"
import { Received } from "../core/internal/Check.ts"
import { reveal } from "../core/internal/Credential.ts"
import type { Serialized } from "../core/internal/wire.ts"
import { wireSchema } from "../core/internal/wireSchema.ts"
import { ApprovalToken, parseToken } from "./internal/Token.ts"
import { Json } from "./internal/tokenFormat.ts"

export type { ApprovalToken }

/** A token, its JSON text, that text's UTF-8 bytes, or its plain object. */
export type Input = ApprovalToken | Serialized

/** The token's canonical JSON text. `JSON.stringify(token)` gives only `"<redacted>"`. */
export const serialize: (token: ApprovalToken) => string = reveal

/**
 * Checks a token's format, but not its signature. A verifier does both, so most programs never call this.
 *
 * White space, key order and a byte-order mark make no difference. Unknown and repeated fields are refused.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { ApprovalToken } from "effect-approvals"
 *
 * const claimedExpiry = (text: string) => Effect.map(ApprovalToken.parse(text), (token) => token.expiresAt)
 * ```
 */
export const parse = (
  input: Input,
  options?: { readonly allowV1?: boolean | undefined }
): Effect.Effect<ApprovalToken, ApprovalMalformed | ApprovalLegacyTokenDisabled> =>
  Effect.map(
    Effect.flatMap(
      Received.run(() => options?.allowV1 === true),
      (allowV1) => parseToken(input, allowV1)
    ),
    (parsed) => new ApprovalToken(parsed, parsed.text)
  )

/** A Schema between a token and its JSON object. Encoding reveals the credential. It does not take v1 tokens. */
export const schema: Schema.Codec<ApprovalToken, typeof Json.Type> = wireSchema(Json, {
  is: (value) => value instanceof ApprovalToken,
  parse,
  serialize
})
