/** The vote's wire format. */
import type * as Exit from "effect/Exit"
import type { ApprovalMalformed } from "../../core/ApprovalError.ts"
import { Received } from "../../core/internal/Check.ts"
import * as Document from "../../core/internal/document.ts"
import * as Format from "../../core/internal/Format.ts"
import * as Wire from "../../core/internal/wire.ts"
import { type Signed, withSignature } from "../../keys/internal/authenticate.ts"
import { type ApprovalKey, sign, SIGNATURE_PATTERNS } from "../../keys/internal/Key.ts"
import { personName, pseudonym, reason, requestId, salt } from "./formats.ts"

const VERSION = "effect-approvals.vote.v1"

const claimFields = {
  decision: Format.oneOf("invalid_decision", ["approve", "deny"]),
  /** The signer's time in Unix seconds, for the record only. */
  issuedAt: Format.timestamp,
  keyId: Format.keyId,
  requestDigest: Format.digest,
  requestId,
  reviewer: pseudonym,
  reviewerRole: Format.role,
  name: Document.optional(personName),
  reason: Document.optional(reason),
  /** Tells a fresh approval from a revoked one of the same second. */
  salt: Document.optional(salt)
}

const claims = Document.define("vote", VERSION, claimFields)

export const vote = Document.define("vote", VERSION, {
  ...claimFields,
  signature: Format.text("invalid_signature_format", `${Object.values(SIGNATURE_PATTERNS).join("|")}|`)
})

export type Claims = typeof claims.schema.Type

export type ParsedVote = Claims & Signed

const document: Wire.Document<ParsedVote> = {
  name: "vote",
  maxBytes: Wire.MAX_TEXT_BYTES,
  toText: ({ text }) => text,
  fromFields: (fields) => {
    const value = vote.read(fields)
    return { ...value, text: vote.write(value) }
  }
}

export const parseVote = (input: unknown): Exit.Exit<ParsedVote, ApprovalMalformed> =>
  Received.run(() => Wire.read(input, document))

export const signVote = (key: ApprovalKey, value: Claims): ParsedVote => {
  const text = claims.write(value)
  const signature = sign(key, text)
  return { ...value, signature, text: withSignature(text, signature) }
}
