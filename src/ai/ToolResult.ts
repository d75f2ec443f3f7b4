/**
 * What a gated tool tells the model.
 *
 * @module
 */
import * as Schema from "effect/Schema"
import type { RequestState } from "../core/ApprovalError.ts"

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

const messages = {
  pending: "The action has not run. It is waiting for people to approve it. Do not ask again.",
  denied: "A reviewer denied the action. It has not run and will not.",
  cancelled: "The request was cancelled. The action has not run and will not.",
  expired: "The request expired. The action has not run and will not.",
  executing: "The action was started earlier, and its outcome is not known yet. It will not run again.",
  succeeded: "The action already ran and succeeded. It will not run again.",
  failed: "The action was tried earlier and failed. It will not run again."
}

/** The result for a request that could not be run because it was in this state. */
export const fromState = (state: RequestState, requestId: string): NotRunNow => {
  if (state === "executing" || state === "succeeded" || state === "failed") {
    return { status: "already_executed", requestId, state, message: messages[state] }
  }
  const status = state === "approved" ? "pending" : state
  return { status, requestId, message: messages[status] }
}
