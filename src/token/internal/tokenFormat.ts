/** The token's wire format: writing it, and reading it strictly. */
import * as Schema from "effect/Schema"
import { Received } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import * as Wire from "../../core/internal/wire.ts"
import { type Signed, withSignature } from "../../keys/internal/authenticate.ts"
import { type Algorithm, SIGNATURE_PATTERNS } from "../../keys/internal/Key.ts"

const V1 = "openmed.agent.approval_token.v1"
const V2 = "openmed.agent.approval_token.v2"
const ED25519 = "effect-approvals.approval_token.ed25519.v1"

export type SchemaVersion = typeof V1 | typeof V2 | typeof ED25519

export const VERSION_BY_ALGORITHM = { "hmac-sha256": V2, ed25519: ED25519 } satisfies Record<Algorithm, SchemaVersion>

export interface Claims {
  readonly schemaVersion: SchemaVersion
  readonly actionDigest: string
  readonly reviewerRole: string
  readonly expiresAt: number
  readonly nonce: string
  /** `undefined` in a v1 token only, like `keyId`. */
  readonly issuedAt: number | undefined
  readonly keyId: string | undefined
}

export interface Parsed extends Claims, Signed {}

// An empty signature is well-formed, as in OpenMed. It then fails the signature check.
const hmacSignature = Format.text("invalid_signature_format", `${SIGNATURE_PATTERNS["hmac-sha256"]}|`)
const ed25519Signature = Format.text("invalid_signature_format", `${SIGNATURE_PATTERNS.ed25519}|`)
const schemaVersion = Format.oneOf("unsupported_schema_version", [V1, V2, ED25519])

const v1Shape = {
  action_digest: Format.digest.schema,
  expires_at: Format.timestamp.schema,
  nonce: Format.nonce.schema,
  reviewer_role: Format.role.schema,
  schema_version: Schema.Literal(V1),
  signature: hmacSignature.schema
}
const v2Shape = {
  ...v1Shape,
  issued_at: Format.timestamp.schema,
  key_id: Format.keyId.schema,
  schema_version: Schema.Literal(V2)
}

export const Json = Schema.Struct({
  ...v2Shape,
  schema_version: Schema.Literals([V2, ED25519]),
  signature: Schema.Union([hmacSignature.schema, ed25519Signature.schema])
})

/** The canonical JSON that is signed. No valid claim needs escaping, so a template is enough. */
export const writeClaims = (claims: Claims): string =>
  `{"action_digest":"${claims.actionDigest}","expires_at":${claims.expiresAt},${
    claims.schemaVersion === V1 ? "" : `"issued_at":${claims.issuedAt},"key_id":"${claims.keyId}",`
  }"nonce":"${claims.nonce}","reviewer_role":"${claims.reviewerRole}","schema_version":"${claims.schemaVersion}"}`

const fromFields = (fields: Wire.Fields, allowV1: boolean): Parsed | undefined => {
  const isV1 = fields.schema_version === V1
  if (isV1 && !allowV1) return undefined
  Wire.expectExactly(fields, isV1 ? v1Shape : v2Shape, "token")

  const claims: Claims = {
    schemaVersion: Received.expect(schemaVersion, fields.schema_version, "schema_version"),
    actionDigest: Received.expect(Format.digest, fields.action_digest, "action_digest"),
    reviewerRole: Received.expect(Format.role, fields.reviewer_role, "reviewer_role"),
    expiresAt: Received.expect(Format.timestamp, fields.expires_at, "expires_at"),
    nonce: Received.expect(Format.nonce, fields.nonce, "nonce"),
    issuedAt: isV1 ? undefined : Received.expect(Format.timestamp, fields.issued_at, "issued_at"),
    keyId: isV1 ? undefined : Received.expect(Format.keyId, fields.key_id, "key_id")
  }
  const signatureFormat = claims.schemaVersion === ED25519 ? ed25519Signature : hmacSignature
  const signature = Received.expect(signatureFormat, fields.signature, "signature")
  return { ...claims, signature, text: withSignature(writeClaims(claims), signature) }
}

const documentFor = (allowV1: boolean): Wire.Document<Parsed | undefined> => ({
  name: "token",
  maxBytes: Wire.MAX_TEXT_BYTES,
  fromFields: (fields) => fromFields(fields, allowV1),
  shortcut: (text) => readCanonical(text),
  toText: (token) => token?.text ?? ""
})
const current = documentFor(false)
const currentOrV1 = documentFor(true)

// Up to 15 digits, which is always a safe integer.
const DIGITS = "0|[1-9][0-9]{0,14}"

const CANONICAL_V2 = Format.compile(
  `\\uFEFF?(\\{"action_digest":"(${Format.digest.source})","expires_at":(${DIGITS}),"issued_at":(${DIGITS}),` +
    `"key_id":"(${Format.keyId.source})","nonce":"(${Format.nonce.source})","reviewer_role":"(${Format.role.source})",` +
    `"schema_version":"${V2.replaceAll(".", "\\.")}","signature":"(${hmacSignature.source})"\\})\\r?\\n?`
)

/** A shortcut for an HMAC token as `serialize` writes it, or as a file then holds it. A property test ties it to the full reader. */
export const readCanonical = (saved: string): Parsed | undefined => {
  const match = saved.length <= 1024 ? CANONICAL_V2.exec(saved) : null
  if (match === null) return undefined
  const [, text = "", actionDigest = "", expiresAt, issuedAt, keyId, nonce = "", reviewerRole = "", signature = ""] =
    match
  if (reviewerRole.length > Format.role.maxLength) return undefined
  return {
    schemaVersion: V2,
    actionDigest,
    reviewerRole,
    expiresAt: Number(expiresAt),
    nonce,
    issuedAt: Number(issuedAt),
    keyId,
    signature,
    text
  }
}

/** Call inside `Received.run`. Gives `undefined` for a v1 token that is not allowed. */
export const read = (input: unknown, allowV1: boolean): Parsed | undefined =>
  Wire.read(input, allowV1 ? currentOrV1 : current)
