import * as Schema from "effect/Schema"

/** The states of an approval request. `executing` means "outcome unknown" once its executor is gone. */
export const RequestState = Schema.Literals([
  "pending",
  "approved",
  "denied",
  "cancelled",
  "expired",
  "executing",
  "succeeded",
  "failed"
])
export type RequestState = typeof RequestState.Type

/** The ledger has no request with this id. */
export class ApprovalUnknownRequest extends Schema.TaggedError<ApprovalUnknownRequest>()("ApprovalUnknownRequest", {
  code: Schema.tag("unknown_request")
}) {
  override readonly message: string = "There is no such request. It was pruned, or opened in another database."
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
  field: Schema.tag("key")
}) {
  override readonly message: string =
    "This key belongs to a request that finished and was pruned. It may have run, so it cannot be opened again."
}

/** The action's policy, or its class, is not the one that the request was opened under. */
export class ApprovalPolicyChanged extends Schema.TaggedError<ApprovalPolicyChanged>()("ApprovalPolicyChanged", {
  code: Schema.tag("policy_changed")
}) {
  override readonly message: string =
    "The policy has changed since the request was opened. Open a new one, with a new key."
}

const ineligibility = {
  OtherRequest: "It was made for a request that differs from the stored one.",
  OtherSecret: "The reviewer's pseudonym was made with another secret than the requester's.",
  OwnRequest: "The requester cannot vote. They can cancel.",
  RoleNotAllowed: "The policy does not allow this role and version.",
  RoleExcluded: "The role is the requester's, or one that the policy excludes.",
  TooManyVotes: "A request holds at most 10,000 votes, and 100 by one person."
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
    Schema.TaggedStruct("TooManyVotes", {})
  ])
}) {
  override readonly message: string = `The vote does not count. ${ineligibility[this.reason._tag]}`
}

/** Execution has started, so a vote or a cancellation can no longer change anything. */
export class ApprovalTooLate extends Schema.TaggedError<ApprovalTooLate>()("ApprovalTooLate", {
  code: Schema.tag("too_late"),
  state: Schema.Literals(["executing", "succeeded", "failed"])
}) {
  override readonly message: string = `It is too late: the request is ${this.state}. Undo the action by other means.`
}

/** The request's `state` does not allow this operation. */
export class ApprovalWrongState extends Schema.TaggedError<ApprovalWrongState>()("ApprovalWrongState", {
  code: Schema.tag("wrong_state"),
  state: RequestState
}) {
  override readonly message: string = `The request is ${this.state}, so nothing was done. Its status has the details.`
}
