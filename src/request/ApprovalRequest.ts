/**
 * A request for approval, as `ApprovalLedger.open` gives it. It holds no payload and is no credential.
 *
 * A review service that has no database needs it, together with the action's input.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import type { ApprovalMalformed } from "../core/ApprovalError.ts"
import type { Serialized } from "../core/internal/wire.ts"
import { wireSchema } from "../core/internal/wireSchema.ts"
import { type ApprovalRequest, parseRequest, request } from "./internal/requestFormat.ts"

export type { ApprovalRequest }

/** A request, its JSON text, that text's UTF-8 bytes, or its plain object. */
export type Input = ApprovalRequest | Serialized

/** The request's canonical JSON text. A vote signs its digest. */
export const serialize: (request: ApprovalRequest) => string = request.write

/** Reads a request. It is not signed, but a vote on an altered one counts for nothing. */
export const parse = (input: Input): Effect.Effect<ApprovalRequest, ApprovalMalformed> =>
  Effect.suspend(() => parseRequest(input))

/** A Schema between a request and its JSON object. */
export const schema: Schema.Codec<ApprovalRequest, typeof request.jsonSchema.Type> = wireSchema(request.jsonSchema, {
  is: request.is,
  parse,
  serialize
})
