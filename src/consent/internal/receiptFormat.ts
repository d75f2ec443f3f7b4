/** The consent receipt's wire format: writing it, and reading it strictly. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Received } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import * as Wire from "../../core/internal/wire.ts"
import { SIGNATURE_PATTERNS } from "../../keys/internal/Key.ts"
import { escapeToAscii, writeFloat } from "./pythonJson.ts"

export const VERSION = "openmed.mcp.consent_receipt.v1"

/** What a receipt must match to allow a call. */
export interface Binding {
  readonly client: string
  readonly tool: string
  readonly resource: string
  readonly scope: string
  readonly argumentDigest: string
}

export interface Claims extends Binding {
  readonly receiptId: string
  readonly keyId: string
  readonly decision: "allow" | "deny"
  /** Unix seconds, which may be fractional. */
  readonly issuedAt: number
  readonly expiresAt: number
}

export interface Parsed {
  readonly claims: Claims
  readonly signature: string
  /** The canonical JSON without the signature, and with it. */
  readonly signedText: string
  readonly text: string
}

export const decision = Format.oneOf("invalid_decision", ["allow", "deny"])

export const time: Format.Format<number, "invalid_timestamp"> = {
  code: "invalid_timestamp",
  is: (value): value is number => Predicate.isNumber(value) && value >= 0 && value <= Number.MAX_SAFE_INTEGER,
  schema: Schema.Finite.check(Schema.isBetween({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER }))
}

// As in OpenMed, anything after the prefix is well-formed, and then fails the signature check.
const signatureFormat = Format.text("invalid_signature_format", "hmac-sha256:[^]*|", 64 * 1024)
const version = Format.oneOf("unsupported_schema_version", [VERSION])

export const Json = Schema.Struct({
  argument_digest: Format.digest.schema,
  client: Format.identifier.schema,
  decision: decision.schema,
  expires_at: time.schema,
  issued_at: time.schema,
  key_id: Format.identifier.schema,
  receipt_id: Format.identifier.schema,
  resource: Format.identifier.schema,
  schema_version: version.schema,
  scope: Format.identifier.schema,
  signature: signatureFormat.schema,
  tool: Format.identifier.schema
})

export const hasValidLifetime = ({ expiresAt, issuedAt }: Claims): boolean =>
  expiresAt > issuedAt && expiresAt <= issuedAt + Format.MAX_LIFETIME_SECONDS

// Printable ASCII, other than a space and what JSON escapes.
const PLAIN = "[!#-\\[\\]-~]"
const IS_PLAIN = new RegExp(`^${PLAIN}*$`)

const quote = (text: string): string => (IS_PLAIN.test(text) ? `"${text}"` : escapeToAscii(JSON.stringify(text)))

/** Writes the receipt, with the signature that `signatureOf` gives for its other fields. */
export const write = (claims: Claims, signatureOf: (signedText: string) => string): Parsed => {
  const head =
    `{"argument_digest":"${claims.argumentDigest}","client":${quote(claims.client)},"decision":"${claims.decision}",` +
    `"expires_at":${writeFloat(claims.expiresAt)},"issued_at":${writeFloat(claims.issuedAt)},` +
    `"key_id":${quote(claims.keyId)},"receipt_id":${quote(claims.receiptId)},"resource":${quote(claims.resource)},` +
    `"schema_version":"${VERSION}","scope":${quote(claims.scope)},`
  const tail = `"tool":${quote(claims.tool)}}`
  const signedText = head + tail
  const signature = signatureOf(signedText)
  return { claims, signature, signedText, text: `${head}"signature":${quote(signature)},${tail}` }
}

export const document: Wire.Document<Parsed> = {
  name: "receipt",
  maxBytes: 64 * 1024,
  allowsFloats: true,
  shortcut: (text) => readCanonical(text),
  toText: ({ text }) => text,
  fromFields: (fields) => {
    Wire.expectExactly(fields, Json.fields, "receipt")
    Received.expect(version, fields.schema_version, "schema_version")
    const claims: Claims = {
      receiptId: Received.expect(Format.identifier, fields.receipt_id, "receipt_id"),
      keyId: Received.expect(Format.identifier, fields.key_id, "key_id"),
      client: Received.expect(Format.identifier, fields.client, "client"),
      tool: Received.expect(Format.identifier, fields.tool, "tool"),
      resource: Received.expect(Format.identifier, fields.resource, "resource"),
      scope: Received.expect(Format.identifier, fields.scope, "scope"),
      argumentDigest: Received.expect(Format.digest, fields.argument_digest, "argument_digest"),
      decision: Received.expect(decision, fields.decision, "decision"),
      issuedAt: Received.expect(time, fields.issued_at, "issued_at"),
      expiresAt: Received.expect(time, fields.expires_at, "expires_at")
    }
    if (!hasValidLifetime(claims)) Received.refuse("invalid_expiry", "expires_at")
    const signature = Received.expect(signatureFormat, fields.signature, "signature")
    return write(claims, () => signature)
  }
}

const NAME = `"(${PLAIN}{1,512})"`
const TIME = "([0-9]{1,15}\\.[0-9]{1,17})"

const CANONICAL = Format.compile(
  `(\\{"argument_digest":"(${Format.digest.source})","client":${NAME},"decision":"(allow|deny)","expires_at":${TIME},` +
    `"issued_at":${TIME},"key_id":${NAME},"receipt_id":${NAME},"resource":${NAME},` +
    `"schema_version":"${VERSION.replaceAll(".", "\\.")}","scope":${NAME},)` +
    `"signature":"(${SIGNATURE_PATTERNS["hmac-sha256"]})",("tool":${NAME}\\})`
)

/** A shortcut for a receipt with plain names, as `serialize` writes it. A property test ties it to the full reader. */
export const readCanonical = (text: string): Parsed | undefined => {
  const match = CANONICAL.exec(text)
  if (match === null) return undefined
  const [, head, argumentDigest = "", client = "", verdict, expires, issued, keyId = "", receiptId = ""] = match
  const { 9: resource = "", 10: scope = "", 11: signature = "", 12: tail, 13: tool = "" } = match
  const claims: Claims = {
    receiptId,
    keyId,
    client,
    tool,
    resource,
    scope,
    argumentDigest,
    decision: verdict === "allow" ? "allow" : "deny",
    issuedAt: Number(issued),
    expiresAt: Number(expires)
  }
  const isCanonical = writeFloat(claims.issuedAt) === issued && writeFloat(claims.expiresAt) === expires
  return isCanonical && hasValidLifetime(claims) ? { claims, signature, signedText: `${head}${tail}`, text } : undefined
}
