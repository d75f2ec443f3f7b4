/** The request's wire format. */
import type * as Exit from "effect/Exit"
import type { ApprovalMalformed } from "../../core/ApprovalError.ts"
import { Received } from "../../core/internal/Check.ts"
import * as Document from "../../core/internal/document.ts"
import * as Format from "../../core/internal/Format.ts"
import * as Wire from "../../core/internal/wire.ts"
import { pseudonym, requestId, salt, tenant } from "./formats.ts"

export const request = Document.define("request", "effect-approvals.request.v1", {
  id: requestId,
  actionClass: Format.actionClass,
  actionDigest: Format.digest,
  policyDigest: Format.digest,
  requester: pseudonym,
  requesterRole: Document.nullWhenAbsent(Format.role),
  onBehalfOf: Document.optional(pseudonym),
  tenant: Document.optional(tenant),
  /** Unix seconds, exclusive. */
  expiresAt: Format.timestamp,
  /** A vote holds the digest of this text, and with a salt that confirms no guess of the input. */
  salt: Document.optional(salt)
})

export type ApprovalRequest = typeof request.schema.Type

const document: Wire.Document<ApprovalRequest> = {
  name: "request",
  maxBytes: Wire.MAX_TEXT_BYTES,
  toText: request.write,
  fromFields: request.read
}

export const parseRequest = (input: unknown): Exit.Exit<ApprovalRequest, ApprovalMalformed> =>
  Received.run(() => Wire.read(request.is(input) ? request.write(input) : input, document))
