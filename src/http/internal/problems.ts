/** The one mapping from failures to HTTP. */
import * as Schema from "effect/Schema"

export const Problem = Schema.Struct({
  code: Schema.String,
  message: Schema.String,
  reason: Schema.optional(Schema.String),
  state: Schema.optional(Schema.String),
  replacedBy: Schema.optional(Schema.String),
  field: Schema.optional(Schema.String),
  path: Schema.optional(Schema.Array(Schema.Union([Schema.String, Schema.Number])))
})
export type Problem = typeof Problem.Type

/** Any of this library's errors. */
export interface Failure extends Omit<Problem, "reason"> {
  readonly _tag: string
  readonly reason?: { readonly _tag: string }
}

const REFUSALS = {
  unauthenticated: [401, "Sign in first."],
  cross_origin: [403, "This did not come from the review page. Open the page again, and retry."],
  body_too_large: [413, "The body is over 1 MiB."],
  unsupported_media_type: [415, "Send the body as application/json."],
  invalid_view: [400, "The view is inbox or recent."],
  invalid_body: [400, "The body is a JSON object that may hold reason, and for an edit must hold changes."],
  internal_error: [500, "Something went wrong on the server. Check the request before you try again."]
} as const

export const refusal = (code: keyof typeof REFUSALS): Failure => ({
  _tag: "HttpRefusal",
  code,
  message: REFUSALS[code][1]
})

const STATUS = new Map<string, number>([
  ...Object.entries(REFUSALS).map(([code, [status]]) => [code, status] as const),
  ["ApprovalMalformed", 400],
  ["ApprovalInvalidArgument", 400],
  ["ApprovalIneligibleVote", 403],
  ["ApprovalUnknownRequest", 404],
  ["invalid_request_id", 404],
  ["ApprovalActionMismatch", 409],
  ["ApprovalNotAllowed", 409],
  ["NotEditable", 403],
  ["ApprovalPolicyChanged", 409],
  ["ApprovalRequestKeyConflict", 409],
  ["ApprovalRequestPruned", 409],
  ["ApprovalTooLate", 409],
  ["ApprovalWrongState", 409],
  ["ApprovalKeyProviderUnavailable", 503],
  ["ApprovalStoreUnavailable", 503]
])

/** The status and the JSON body for a failure. The operator's advice in a server fault is not for the client. */
export const toProblem = (error: Failure): { readonly status: number; readonly body: Problem } => {
  const { _tag, code, field, message, path, reason, replacedBy, state } = error
  const status = STATUS.get(reason?._tag ?? "") ?? STATUS.get(code) ?? STATUS.get(_tag) ?? 500
  if (status < 500) return { status, body: { code, message, reason: reason?._tag, state, replacedBy, field, path } }
  const unavailable = "The approval service is unavailable. Check the request before you try again."
  return { status, body: { code, message: status === 503 ? unavailable : REFUSALS.internal_error[1] } }
}
