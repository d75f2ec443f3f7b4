/**
 * A consent receipt is a bearer credential for one MCP tool call. Never log its text.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Schema from "effect/Schema"
import type { ApprovalInvalidArgument } from "../core/ApprovalError.ts"
import { Argument } from "../core/internal/Check.ts"
import { reveal } from "../core/internal/Credential.ts"
import type { Serialized } from "../core/internal/wire.ts"
import { wireSchema } from "../core/internal/wireSchema.ts"
import type { ConsentInvalidReceipt } from "./ConsentError.ts"
import { digestArguments } from "./internal/pythonJson.ts"
import { ConsentReceipt, parseReceipt } from "./internal/Receipt.ts"
import { Json } from "./internal/receiptFormat.ts"

export type { Call } from "./internal/call.ts"
export type { ConsentReceipt }

/** A receipt, its JSON text, that text's UTF-8 bytes, or its plain object. */
export type Input = ConsentReceipt | Serialized

/** The receipt's canonical JSON text. `JSON.stringify(receipt)` gives only `"<redacted>"`. */
export const serialize: (receipt: ConsentReceipt) => string = reveal

/** Checks a receipt's format, but not its signature. A verifier does both. */
export const parse = (input: Input): Effect.Effect<ConsentReceipt, ConsentInvalidReceipt> =>
  Effect.map(
    Effect.suspend(() => parseReceipt(input)),
    (parsed) => new ConsentReceipt(parsed)
  )

/** A Schema between a receipt and its JSON object. Encoding reveals the credential. */
export const schema: Schema.Codec<ConsentReceipt, typeof Json.Type> = wireSchema(Json, {
  is: (value) => value instanceof ConsentReceipt,
  parse,
  serialize
})

/**
 * The digest of a tool's arguments, as OpenMed computes it. It differs from `Action.digest`.
 *
 * JavaScript cannot tell `1.0` from `1`, so a receipt that Python signed over `1.0` does not match here.
 */
export const argumentDigest = (json: unknown): Effect.Effect<string, ApprovalInvalidArgument> =>
  Effect.suspend(() => Argument.run(() => digestArguments(json)))
