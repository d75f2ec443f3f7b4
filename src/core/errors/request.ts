import * as Schema from "effect/Schema"

/** The states of an approval request. `unknown` means that the action may or may not have happened. */
export const RequestState = Schema.Literals([
  "pending",
  "scheduled",
  "approved",
  "denied",
  "cancelled",
  "expired",
  "executing",
  "unknown",
  "succeeded",
  "failed"
])
export type RequestState = typeof RequestState.Type

/** The ledger has no request with this id. */
export class ApprovalUnknownRequest extends Schema.TaggedError<ApprovalUnknownRequest>()("ApprovalUnknownRequest", {
  code: Schema.tag("unknown_request")
}) {
  override readonly message: string =
    "There is no such request. It was pruned or opened in another database, or the reviewer's tenant and roles do not cover it."
}

/** The `key` belongs to a request with another input or requester. */
export class ApprovalRequestKeyConflict extends Schema.TaggedError<ApprovalRequestKeyConflict>()(
  "ApprovalRequestKeyConflict",
  { code: Schema.tag("request_key_conflict"), field: Schema.tag("key") }
) {
  override readonly message: string =
    "This key belongs to a request with another input or requester. Give a new action a new key."
}

/** The `key` belongs to a request that finished and was pruned. */
export class ApprovalRequestPruned extends Schema.TaggedError<ApprovalRequestPruned>()("ApprovalRequestPruned", {
  code: Schema.tag("request_pruned"),
  field: Schema.tag("key"),
  /** How it ended. Version 1 did not keep that. */
  state: Schema.optional(RequestState)
}) {
  override readonly message: string = `This key belongs to a request that was pruned, and cannot be opened again. ${
    this.state ? `Its final state was ${this.state}.` : "It may have run."
  }`
}

/** One of the request's classes has no policy today, so it can be neither approved nor run. */
export class ApprovalPolicyChanged extends Schema.TaggedError<ApprovalPolicyChanged>()("ApprovalPolicyChanged", {
  code: Schema.tag("policy_changed")
}) {
  override readonly message: string = "One of the request's classes has no policy. Add one, or cancel the request."
}

const ineligibility = {
  OtherRequest: "It was made for a request that differs from the stored one.",
  OtherSecret: "The reviewer's pseudonym was made with another secret than the requester's.",
  OwnRequest: "Neither the requester nor the person they act for can vote. They can cancel.",
  RoleNotAllowed: "The policy does not allow this role and version.",
  RoleExcluded: "The role is the requester's, or one that the policy excludes.",
  Revoked: "The person has been revoked. They can still deny.",
  TooManyVotes: "A request holds at most 1,000 votes, and 100 by one person."
}

/** The vote is authentic, but cannot count for this request. Nothing was recorded. */
export class ApprovalIneligibleVote extends Schema.TaggedError<ApprovalIneligibleVote>()("ApprovalIneligibleVote", {
  code: Schema.tag("ineligible_vote"),
  reason: Schema.Union([
    Schema.TaggedStruct("OtherRequest", {}),
    Schema.TaggedStruct("OtherSecret", {}),
    Schema.TaggedStruct("OwnRequest", {}),
    Schema.TaggedStruct("RoleNotAllowed", {}),
    Schema.TaggedStruct("RoleExcluded", {}),
    Schema.TaggedStruct("Revoked", {}),
    Schema.TaggedStruct("TooManyVotes", {})
  ])
}) {
  override readonly message: string = `The vote does not count. ${ineligibility[this.reason._tag]}`
}

/** Execution has started, so a vote or a cancellation can no longer change anything. */
export class ApprovalTooLate extends Schema.TaggedError<ApprovalTooLate>()("ApprovalTooLate", {
  code: Schema.tag("too_late"),
  state: Schema.Literals(["executing", "unknown", "succeeded", "failed"])
}) {
  override readonly message: string = `It is too late: the request is ${this.state}. Undo the action by other means.`
}

/** The request's `state` does not allow this operation. */
export class ApprovalWrongState extends Schema.TaggedError<ApprovalWrongState>()("ApprovalWrongState", {
  code: Schema.tag("wrong_state"),
  state: RequestState,
  /** The live request, if this one was edited. */
  replacedBy: Schema.optional(Schema.String)
}) {
  override readonly message: string = this.replacedBy
    ? `The request was edited, so nothing was done. The live one is ${this.replacedBy}.`
    : `The request is ${this.state}, so nothing was done. Its status has the details.`
}

const prohibitions = {
  NeverApprovable: "The policy needs the requester's own role, so the request could never be approved.",
  DelayOutlastsRequest: "The policy's delay would outlast the request. Give it a longer expiresIn.",
  TooManyRequests: "A key has at most 10 requests, edits included.",
  InputWasDenied: "This input was denied earlier under the same key.",
  NotEditable: "A changed field is not among the action's editable ones, which the request's view lists as editable.",
  UnknownAction: "The request's action is not among those given to the Layer.",
  NoContent: "The ledger does not have this request's input: it was erased, or opened without a secret."
}

/** The ledger's rules forbid this, for the `reason` given. Nothing was changed. */
export class ApprovalNotAllowed extends Schema.TaggedError<ApprovalNotAllowed>()("ApprovalNotAllowed", {
  code: Schema.tag("not_allowed"),
  reason: Schema.Union([
    Schema.TaggedStruct("NeverApprovable", {}),
    Schema.TaggedStruct("DelayOutlastsRequest", {}),
    Schema.TaggedStruct("TooManyRequests", {}),
    Schema.TaggedStruct("InputWasDenied", {}),
    Schema.TaggedStruct("NotEditable", {}),
    Schema.TaggedStruct("UnknownAction", {}),
    Schema.TaggedStruct("NoContent", {})
  ])
}) {
  override readonly message: string = prohibitions[this.reason._tag]
}
