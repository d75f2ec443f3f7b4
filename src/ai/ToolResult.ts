/**
 * What a gated tool tells the model.
 *
 * @module
 */
import * as Schema from "effect/Schema"

const NotRunNow = Schema.Union([
  Schema.Struct({
    status: Schema.Literals(["pending", "denied", "cancelled", "expired"]),
    requestId: Schema.String,
    message: Schema.String
  }),
  Schema.Struct({
    status: Schema.Literal("already_executed"),
    requestId: Schema.String,
    state: Schema.Literals(["executing", "succeeded", "failed"]),
    message: Schema.String
  }),
  Schema.Struct({ status: Schema.Literal("refused"), code: Schema.String, message: Schema.String })
])

/** Every result in which this call did not run the handler. */
export type NotRunNow = typeof NotRunNow.Type

export type ToolResult<A> = { readonly status: "executed"; readonly requestId: string; readonly result: A } | NotRunNow

/** The `success` Schema of a gated tool whose handler gives `result`. */
export const schema = <S extends Schema.Top>(
  result: S
): Schema.Union<
  readonly [
    Schema.Struct<{ status: Schema.Literal<"executed">; requestId: Schema.String; result: S }>,
    ...typeof NotRunNow.members
  ]
> =>
  Schema.Union([
    Schema.Struct({ status: Schema.Literal("executed"), requestId: Schema.String, result }),
    ...NotRunNow.members
  ])
