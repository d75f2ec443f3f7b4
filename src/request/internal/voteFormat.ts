/** The vote's wire format: writing it, and reading it strictly. */
import type * as Exit from "effect/Exit"
import * as Schema from "effect/Schema"
import type { ApprovalMalformed } from "../../core/ApprovalError.ts"
import { Received } from "../../core/internal/Check.ts"
import { sha256 } from "../../core/internal/crypto.ts"
import * as Format from "../../core/internal/Format.ts"
import * as Wire from "../../core/internal/wire.ts"
import { type Signed, withSignature } from "../../keys/internal/authenticate.ts"
import { SIGNATURE_PATTERNS } from "../../keys/internal/Key.ts"
import * as ApprovalRequest from "../ApprovalRequest.ts"
import { pseudonym, requestId } from "./formats.ts"

const VERSION = "effect-approvals.vote.v1"

export interface Claims {
  readonly decision: "approve" | "deny"
  readonly issuedAt: number
  readonly keyId: string
  readonly requestDigest: string
  readonly requestId: string
  readonly reviewer: string
  readonly reviewerRole: string
}

export interface ParsedVote extends Claims, Signed {}

export const digestOfRequest = (request: ApprovalRequest.ApprovalRequest): string =>
  sha256(ApprovalRequest.serialize(request))

const decision = Format.oneOf("invalid_decision", ["approve", "deny"])
const version = Format.oneOf("unsupported_schema_version", [VERSION])
const signatureFormat = Format.text("invalid_signature_format", `${Object.values(SIGNATURE_PATTERNS).join("|")}|`)

export const Json = Schema.Struct({
  decision: decision.schema,
  issued_at: Format.timestamp.schema,
  key_id: Format.keyId.schema,
  request_digest: Format.digest.schema,
  request_id: requestId.schema,
  reviewer: pseudonym.schema,
  reviewer_role: Format.role.schema,
  schema_version: version.schema,
  signature: signatureFormat.schema
})

/** The canonical JSON that is signed. */
export const writeClaims = (claims: Claims): string =>
  JSON.stringify({
    decision: claims.decision,
    issued_at: claims.issuedAt,
    key_id: claims.keyId,
    request_digest: claims.requestDigest,
    request_id: claims.requestId,
    reviewer: claims.reviewer,
    reviewer_role: claims.reviewerRole,
    schema_version: VERSION
  })

const document: Wire.Document<ParsedVote> = {
  name: "vote",
  maxBytes: Wire.MAX_TEXT_BYTES,
  toText: ({ text }) => text,
  fromFields: (fields) => {
    Wire.expectExactly(fields, Json.fields, "vote")
    Received.expect(version, fields.schema_version, "schema_version")
    const claims: Claims = {
      decision: Received.expect(decision, fields.decision, "decision"),
      issuedAt: Received.expect(Format.timestamp, fields.issued_at, "issued_at"),
      keyId: Received.expect(Format.keyId, fields.key_id, "key_id"),
      requestDigest: Received.expect(Format.digest, fields.request_digest, "request_digest"),
      requestId: Received.expect(requestId, fields.request_id, "request_id"),
      reviewer: Received.expect(pseudonym, fields.reviewer, "reviewer"),
      reviewerRole: Received.expect(Format.role, fields.reviewer_role, "reviewer_role")
    }
    const signature = Received.expect(signatureFormat, fields.signature, "signature")
    return { ...claims, signature, text: withSignature(writeClaims(claims), signature) }
  }
}

export const parseVote = (input: unknown): Exit.Exit<ParsedVote, ApprovalMalformed> =>
  Received.run(() => Wire.read(input, document))
