/** What the model is told when a call does not run the handler. */
import type { RequestState } from "../../core/ApprovalError.ts"
import type { NotRunNow } from "../ToolResult.ts"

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

export const refused = (code: string): NotRunNow => ({
  status: "refused",
  code,
  message:
    code === "request_key_conflict"
      ? "This call did not run: the action was already proposed with other parameters. Tell the user; do not work around it."
      : "This call did not run, because the approval system refused it. Tell the user; do not work around it."
})
