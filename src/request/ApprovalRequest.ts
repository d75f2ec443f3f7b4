/**
 * A request for approval, as `ApprovalLedger.open` gives it. It holds no payload and is no credential.
 *
 * Send it to the reviewer together with the action's input.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { ApprovalMalformed } from "../core/ApprovalError.ts"
import { Received } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import * as Wire from "../core/internal/wire.ts"
import { wireSchema } from "../core/internal/wireSchema.ts"
import { pseudonym, requestId } from "./internal/formats.ts"

const VERSION = "effect-approvals.request.v1"

const Request = Schema.Struct({
  id: requestId.schema,
  actionClass: Format.actionClass.schema,
  actionDigest: Format.digest.schema,
  policyDigest: Format.digest.schema,
  /** The requester's pseudonym. */
  requester: pseudonym.schema,
  requesterRole: Schema.optional(Format.role.schema),
  /** Unix seconds, exclusive. */
  expiresAt: Format.timestamp.schema
})

export type ApprovalRequest = typeof Request.Type

/** A request, its JSON text, that text's UTF-8 bytes, or its plain object. */
export type Input = ApprovalRequest | Wire.Serialized

const version = Format.oneOf("unsupported_schema_version", [VERSION])
const optionalRole = Format.nullOr(Format.role)

const Json = Schema.Struct({
  action_class: Format.actionClass.schema,
  action_digest: Format.digest.schema,
  expires_at: Format.timestamp.schema,
  id: requestId.schema,
  policy_digest: Format.digest.schema,
  requester: pseudonym.schema,
  requester_role: optionalRole.schema,
  schema_version: version.schema
})

/** The request's canonical JSON text. A vote signs its digest. */
export const serialize = (request: ApprovalRequest): string =>
  JSON.stringify({
    action_class: request.actionClass,
    action_digest: request.actionDigest,
    expires_at: request.expiresAt,
    id: request.id,
    policy_digest: request.policyDigest,
    requester: request.requester,
    requester_role: request.requesterRole ?? null,
    schema_version: VERSION
  })

const isRequest = Schema.is(Request)

const document: Wire.Document<ApprovalRequest> = {
  name: "request",
  maxBytes: Wire.MAX_TEXT_BYTES,
  toText: serialize,
  fromFields: (fields) => {
    Wire.expectExactly(fields, Json.fields, "request")
    Received.expect(version, fields.schema_version, "schema_version")
    const requesterRole = Received.expect(optionalRole, fields.requester_role, "requester_role")
    return {
      id: Received.expect(requestId, fields.id, "id"),
      actionClass: Received.expect(Format.actionClass, fields.action_class, "action_class"),
      actionDigest: Received.expect(Format.digest, fields.action_digest, "action_digest"),
      policyDigest: Received.expect(Format.digest, fields.policy_digest, "policy_digest"),
      requester: Received.expect(pseudonym, fields.requester, "requester"),
      ...(requesterRole === null ? {} : { requesterRole }),
      expiresAt: Received.expect(Format.timestamp, fields.expires_at, "expires_at")
    }
  }
}

/** Reads a request. It is not signed, but a vote on an altered one counts for nothing. */
export const parse = (input: Input): Effect.Effect<ApprovalRequest, ApprovalMalformed> =>
  Effect.suspend(() => Received.run(() => Wire.read(isRequest(input) ? serialize(input) : input, document)))

/** A Schema between a request and its JSON object. */
export const schema: Schema.Codec<ApprovalRequest, typeof Json.Type> = wireSchema(Json, {
  is: isRequest,
  parse,
  serialize
})
