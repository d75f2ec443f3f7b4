/** The evidence document and the public keys that check it. `docs/evidence.md` specifies both. */
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { Received } from "../../core/internal/Check.ts"
import { ed25519FromPublicPart, isEd25519Key } from "../../core/internal/crypto.ts"
import * as Format from "../../core/internal/Format.ts"
import { MAX_DEPTH, RFC_8785, writeJson } from "../../core/internal/plainJson.ts"
import * as Wire from "../../core/internal/wire.ts"
import { ApprovalKey, fingerprintOf, SIGNATURE_PATTERNS } from "../../keys/internal/Key.ts"
import { QuorumPolicy } from "../../quorum/internal/Policy.ts"
import { Party } from "../../request/internal/Details.ts"
import { HistoryEvent } from "../../request/internal/Status.ts"
import { RequestState } from "../../core/ApprovalError.ts"

const { optionalKey } = Schema

export const VERSION = "effect-approvals.evidence.v1"

const MAX_BYTES = 64 * 1024 * 1024

export const Evidence = Schema.Struct({
  schema_version: Schema.Literal(VERSION),
  /** The text that the votes sign the digest of. */
  request: Schema.String,
  action: optionalKey(Schema.String),
  input: optionalKey(Schema.Json),
  /** Every policy that bound the request. The request names one of them by its digest. */
  policies: Schema.Array(QuorumPolicy),
  /** Whether one of its classes had no policy, so that nothing could approve it. */
  lacks_policy: Schema.Boolean,
  votes: Schema.Array(
    Schema.Struct({
      /** The signed text, unless it has been erased. */
      text: optionalKey(Schema.String),
      at: Format.timestamp.schema,
      /** Whether the ledger held it valid: its person was not revoked, and its key not removed. */
      counted: Schema.Boolean
    })
  ),
  people: Schema.Array(Party),
  events: Schema.Array(HistoryEvent),
  state: RequestState,
  exported_at: Format.timestamp.schema,
  key_id: Format.keyId.schema,
  signature: Format.text("invalid_signature_format", SIGNATURE_PATTERNS.ed25519).schema
})
export type Evidence = typeof Evidence.Type

// There is room for the largest input, inside the document.
const STYLE = { ...RFC_8785, maxBytes: MAX_BYTES, maxDepth: MAX_DEPTH + 1 }

/** A vote's or a token's signed text begins with a brace, so this can never pass for one. */
export const signedTextOf = (unsigned: Wire.Fields): string => `${VERSION}\0${writeJson(unsigned, STYLE)}`

const decodeEvidence = Schema.decodeUnknownOption(Evidence, { onExcessProperty: "error" })

/** Each reader here throws an `ApprovalMalformed`. */
export const readEvidence = (input: unknown): { readonly evidence: Evidence; readonly signedText: string } =>
  Wire.read(input, {
    name: "evidence",
    maxBytes: MAX_BYTES,
    allowsFloats: true,
    toText: () => "",
    fromFields: ({ signature, ...unsigned }) => {
      const malformed = () => Received.refuse("invalid_evidence", "evidence")
      if (Predicate.isString(unsigned.schema_version) && unsigned.schema_version !== VERSION) {
        Received.refuse("unsupported_schema_version", "schema_version")
      }
      const signedText = Result.getOrElse(
        Result.try(() => signedTextOf(unsigned)),
        malformed
      )
      // Decoded from the very text that is checked.
      const copy: unknown = { ...JSON.parse(signedText.slice(VERSION.length + 1)), signature }
      return { signedText, evidence: Option.getOrElse(decodeEvidence(copy), malformed) }
    }
  })

const PublicKey = Schema.Struct({
  kty: Schema.Literal("OKP"),
  crv: Schema.Literal("Ed25519"),
  x: Schema.String,
  kid: Schema.String,
  /** The only roles that the key may vote in. */
  roles: optionalKey(Schema.Array(Schema.String))
})

/** A JSON Web Key Set (RFC 7517, with RFC 8037's keys). */
export const PublicKeys = Schema.Struct({ keys: Schema.Array(PublicKey) })
export type PublicKeys = typeof PublicKeys.Type

export const toJwk = (kid: string, key: ApprovalKey): typeof PublicKey.Type => ({
  kty: "OKP",
  crv: "Ed25519",
  x: fingerprintOf(key),
  kid,
  ...(key.roles && { roles: key.roles })
})

const isPublicKey = Schema.is(PublicKey)

/** One id may name several keys, if it was once given to a new one. Keys of other kinds are passed over. */
export const readPublicKeys = (input: unknown): ((keyId: string) => ReadonlyArray<ApprovalKey>) =>
  Wire.read(input, {
    name: "public_keys",
    maxBytes: 1024 * 1024,
    allowsFloats: true,
    toText: () => "",
    fromFields: ({ keys }) => {
      const malformed = () => Received.refuse("invalid_public_keys", "public_keys")
      const ours = (Array.isArray(keys) ? keys : malformed()).filter(
        (key) => Predicate.hasProperty(key, "crv") && key.crv === "Ed25519"
      )
      const imported = ours.map((jwk: unknown) => {
        if (!isPublicKey(jwk)) return malformed()
        const secret = Result.getOrUndefined(Result.try(() => ed25519FromPublicPart(jwk.x)))
        return isEd25519Key(secret)
          ? { kid: jwk.kid, key: new ApprovalKey({ algorithm: "ed25519", secret }, jwk.roles) }
          : malformed()
      })
      return (keyId: string) => imported.filter(({ kid }) => kid === keyId).map(({ key }) => key)
    }
  })
