/**
 * Evidence that a token was verified and used up. It holds only codes and digests, so it is safe to store and log.
 *
 * A receipt is not signed, grants nothing, and does not prove that the action succeeded.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { ApprovalMalformed } from "../core/ApprovalError.ts"
import { Received } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import * as Wire from "../core/internal/wire.ts"

/** The schema version of every receipt. */
export const VERSION = "openmed.agent.approval_receipt.v2"

export interface ApprovalReceipt {
  readonly actionDigest: string
  readonly code: "approved"
  readonly schemaVersion: typeof VERSION
  /** The digest of the whole token in its canonical form. */
  readonly tokenDigest: string
}

const code = Format.oneOf("invalid_code", ["approved"])
const version = Format.oneOf("unsupported_schema_version", [VERSION])

/** A Schema between a receipt and its JSON object. */
export const schema = Schema.Struct({
  actionDigest: Format.digest.schema,
  code: code.schema,
  schemaVersion: version.schema,
  tokenDigest: Format.digest.schema
}).pipe(
  Schema.encodeKeys({ actionDigest: "action_digest", schemaVersion: "schema_version", tokenDigest: "token_digest" })
)

/** The receipt's canonical JSON text. */
export const serialize = (receipt: ApprovalReceipt): string =>
  JSON.stringify({
    action_digest: receipt.actionDigest,
    code: receipt.code,
    schema_version: receipt.schemaVersion,
    token_digest: receipt.tokenDigest
  })

const document: Wire.Document<ApprovalReceipt> = {
  name: "receipt",
  maxBytes: Wire.MAX_TEXT_BYTES,
  toText: serialize,
  fromFields: (fields) => {
    Wire.expectExactly(fields, schema.from.fields, "receipt")
    return {
      schemaVersion: Received.expect(version, fields.schema_version, "schema_version"),
      code: Received.expect(code, fields.code, "code"),
      actionDigest: Received.expect(Format.digest, fields.action_digest, "action_digest"),
      tokenDigest: Received.expect(Format.digest, fields.token_digest, "token_digest")
    }
  }
}

/** Reads a receipt from its JSON text, bytes or plain object. */
export const parse = (input: Wire.Serialized): Effect.Effect<ApprovalReceipt, ApprovalMalformed> =>
  Effect.suspend(() => Received.run(() => Wire.read(input, document)))
