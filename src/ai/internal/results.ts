/** What the model is told: what is true, and what to do next. */
import type * as Schema from "effect/Schema"
import type { RequestState } from "../../core/ApprovalError.ts"
import type { Details } from "../../request/internal/Details.ts"
import type { ExecuteError } from "../../request/internal/executing.ts"
import type { OpenError } from "../../request/internal/opening.ts"
import { hasStarted, isOpen } from "../../request/internal/rules/state.ts"
import type { NotRunNow } from "../ToolResult.ts"

const CALL_LATER = "Calling again with the same input is safe, and gives the outcome once there is one."

const messages: Record<RequestState, string> = {
  pending: `The action has not run. It is waiting for people to approve it. Tell the user. ${CALL_LATER}`,
  scheduled: `The action is approved, and has not run. It is waiting out a cooling-off period. ${CALL_LATER}`,
  approved: `The action is approved, and has not run yet. ${CALL_LATER}`,
  denied: "A reviewer denied the action. It has not run and will not. Tell the user why; do not work around it.",
  cancelled: "The request was cancelled. The action has not run and will not. Tell the user.",
  expired: "The request expired, and the action has not run. If the user still wants it, call again.",
  executing: `The action is running now, and will not be started again. ${CALL_LATER}`,
  unknown:
    "The action was started, and may or may not have happened. Do not try it another way. Tell the user that someone must check.",
  succeeded: "The action has run and succeeded. It will not run again.",
  failed: "The action was tried, and certainly did not happen. It will not run again. Tell the user."
}

export const EDITED = "A reviewer changed the input. `input` is what stands in place of yours; tell the user."

export const fromState = (state: RequestState, requestId: string): Extract<NotRunNow<never>, { requestId: string }> =>
  hasStarted(state)
    ? { status: "already_executed", requestId, state, message: messages[state] }
    : { status: isOpen(state) ? "pending" : state, requestId, message: messages[state] }

/** `edited` is the input that replaced the model's, if one did. */
export const fromDetails = <A>(
  { reason, status, url }: Details,
  edited: Schema.Json | undefined,
  result: A | undefined
): NotRunNow<A> => {
  const { notBefore, request, state } = status
  const answer = fromState(state, request.id)
  const notes = [
    answer.message,
    state === "pending" && url && "Reviewers decide at `url`.",
    notBefore && `It may start at ${new Date(notBefore * 1000).toISOString()}.`,
    edited !== undefined && EDITED
  ]
  return {
    ...answer,
    message: notes.filter(Boolean).join(" "),
    ...(isOpen(state) && url && { url }),
    ...(reason && { reason }),
    ...(edited !== undefined && { input: edited }),
    ...(result !== undefined && { result })
  }
}

export const OUTAGES = [
  "ApprovalStoreUnavailable",
  "ApprovalKeyProviderUnavailable",
  "ApprovalInvalidConfiguration"
] as const

export const fromError = (error: OpenError | ExecuteError): NotRunNow<never> => {
  const { code } = error
  if (OUTAGES.some((tag) => tag === error._tag)) {
    return {
      status: "unavailable",
      code,
      message:
        "The approval system cannot be reached. Nobody has refused anything. Calling again later with the same input is safe."
    }
  }
  if (error._tag === "ApprovalRequestPruned") {
    const { state = "unknown" } = error
    const ending = state === "unknown" ? "may or may not have happened" : `ended as ${state}`
    const message = `This call ran nothing. An earlier request for this action, whose input may have differed, ${ending}, and is closed for good. Tell the user.`
    return { ...fromState(state, ""), message }
  }
  const why =
    error._tag === "ApprovalInvalidArgument" && error.field === "input"
      ? `${error.message} Correct the input, and call again.`
      : error._tag === "ApprovalRequestKeyConflict"
        ? "The action was already proposed with other parameters, or by someone else. Tell the user; do not work around it."
        : "The approval system refused it. Tell the user; do not work around it."
  return { status: "refused", code, message: `This call did not run. ${why}` }
}
