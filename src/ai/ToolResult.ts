/**
 * What a gated tool tells the model.
 *
 * @module
 */
import * as Schema from "effect/Schema"

const { optional } = Schema

const about = {
  /** Empty if the request has been pruned. */
  requestId: Schema.String,
  /** If a reviewer edited the request: the input that stands in place of the model's. */
  input: optional(Schema.Json)
}

const NotRun = Schema.Struct({
  status: Schema.Literals(["pending", "denied", "cancelled", "expired"]),
  ...about,
  message: Schema.String,
  /** The page on which people decide. */
  url: optional(Schema.String),
  /** The reviewer's words, for a denial. */
  reason: optional(Schema.String)
})

const Refused = Schema.Struct({
  status: Schema.Literals(["refused", "unavailable"]),
  code: Schema.String,
  message: Schema.String
})

const executed = { status: Schema.Literal("executed"), ...about, message: optional(Schema.String) }

const alreadyExecuted = {
  status: Schema.Literal("already_executed"),
  ...about,
  state: Schema.Literals(["executing", "unknown", "succeeded", "failed"]),
  message: Schema.String
}

/** Every answer other than that this call ran the handler, and it succeeded. */
export type NotRunNow<A = unknown> =
  | typeof NotRun.Type
  | typeof Refused.Type
  | (Schema.Struct.Type<typeof alreadyExecuted> & { readonly result?: A | undefined })

export type ToolResult<A> = (Schema.Struct.Type<typeof executed> & { readonly result: A }) | NotRunNow<A>

/** The `success` Schema of a gated tool whose handler gives `result`. */
export const schema = <S extends Schema.Top>(
  result: S
): Schema.Union<
  readonly [
    Schema.Struct<typeof executed & { result: S }>,
    Schema.Struct<typeof alreadyExecuted & { result: Schema.optional<S> }>,
    typeof NotRun,
    typeof Refused
  ]
> =>
  Schema.Union([
    Schema.Struct({ ...executed, result }),
    Schema.Struct({ ...alreadyExecuted, result: optional(result) }),
    NotRun,
    Refused
  ])
