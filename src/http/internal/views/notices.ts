/** What a request's page says first: what just happened, and where the request stands. */
import { html } from "hono/html"
import type { RequestState } from "../../../core/ApprovalError.ts"
import { isOpen } from "../../../request/internal/rules/state.ts"
import { nameOf } from "../../../review/internal/wording.ts"
import type { RequestPage } from "./forms.ts"
import { type Html, notice, text, time, TONES } from "./layout.ts"

const OUTCOMES: Partial<Record<RequestState, string>> = {
  approved: "This request has what it needs, and is about to run.",
  executing: "The action is running.",
  succeeded: "The action ran and succeeded.",
  failed: "The action was tried, and did not happen.",
  unknown: "The action was started, and may or may not have happened. An operator has to check.",
  expired: "This request expired, and the action did not run.",
  cancelled: "This request was cancelled, and the action did not run."
}

const standing = ({ base, now, view: { reason, status, votes } }: RequestPage): Html | string | undefined => {
  const { blocked, notBefore, replacedBy, request, state } = status
  const denial = votes.find(({ decision }) => decision === "deny")
  if (replacedBy)
    return html`This request was edited, and this version will not run. <a href="${base}/requests/${replacedBy}">Open the edited request</a>.`
  if (denial)
    return html`${text(nameOf(denial))} denied this request, and the action did not run.${reason && html` Reason: ${text(reason)}`}`
  if (blocked) return "This request cannot run, because the application has changed since it was made."
  if (notBefore === undefined) return OUTCOMES[state]
  return notBefore < request.expiresAt
    ? html`This request is approved, and will run ${time(notBefore, now)} unless someone denies it first.`
    : "This request is approved, but will expire before its cooling-off period ends."
}

const NOUNS = { approve: "approval", deny: "denial", edit: "edit" }

const justNow = ({ attempt, did, reviewer, view }: RequestPage): Html | undefined => {
  if (attempt !== undefined) {
    const { errors, name, problem } = attempt
    if (problem.status >= 500) return notice("bad", problem.body.message)
    const isBesideField =
      errors !== undefined ||
      problem.body.field === "reason" ||
      view.editable.some((field) => field === problem.body.path?.[0])
    const why = !isOpen(view.status.state)
      ? "The request had already moved on, as shown below."
      : isBesideField
        ? "Correct the marked field."
        : problem.body.message
    return notice("bad", html`<strong>Your ${NOUNS[name]} was not recorded.</strong> ${why}`)
  }
  const decision = did === "deny" ? "deny" : "approve"
  if (did === null || !view.votes.some((vote) => vote.id === reviewer.id && vote.decision === decision)) {
    return did === "deny" && !isOpen(view.status.state)
      ? notice("info", "The request had already ended, so there was nothing to deny.")
      : undefined
  }
  return notice(
    "good",
    html`<strong>Your ${did === "edit" && view.status.replaces ? "edit and your approval are" : `${NOUNS[decision]} is`} recorded.</strong>`
  )
}

export const notices = (page: RequestPage): Html => {
  const words = standing(page)
  const { blocked, state } = page.view.status
  const { askedAgainAs } = page.view
  const again =
    askedAgainAs &&
    html`<strong>The agent has asked again.</strong> Nothing that you do here affects <a href="${page.base}/requests/${askedAgainAs}">the newer request</a>.`
  return html`${justNow(page)}${words && notice(blocked ? "warn" : (TONES[state] ?? "info"), words)}${again && notice("warn", again)}`
}
