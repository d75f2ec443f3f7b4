/** The words that the page and the command line use for a request. */
import type { RequestState } from "../../core/ApprovalError.ts"
import type { Details, Party } from "../../request/internal/Details.ts"

export const STATE_LABELS: Record<RequestState, string> = {
  pending: "Waiting for approval",
  scheduled: "Cooling off",
  approved: "Approved",
  denied: "Denied",
  cancelled: "Cancelled",
  expired: "Expired",
  executing: "Running",
  unknown: "Outcome unknown",
  succeeded: "Done",
  failed: "Did not happen"
}

export const labelOf = ({ cause, state }: Details["status"]): string =>
  cause === "replaced" ? "Replaced by an edit" : STATE_LABELS[state]

/** `finance`, for `role:org.example/finance`. */
export const shortRole = (role: string): string => role.slice(role.indexOf("/") + 1)

export const nameOf = ({ id, name, pseudonym }: Party): string => name ?? id ?? `Person ${pseudonym.slice(-6)}`

export const toUtc = (seconds: number): string =>
  `${new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC`

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1]
] as const

/** In its largest unit. */
export const toSpan = (seconds: number): string => {
  const [unit, size] = UNITS.find(([, one]) => seconds >= one * 0.99) ?? ["second", 1]
  const count = Math.round(seconds / size)
  return `${count} ${unit}${count === 1 ? "" : "s"}`
}

export const toNeed = ({ count, roles }: Details["needs"][number]): string =>
  `${count} more from ${new Intl.ListFormat("en", { type: "disjunction" }).format(roles.map(shortRole))}`

type HistoryLine = Details["history"][number]

const BY_PERSON: Partial<Record<HistoryLine["event"], string>> = {
  opened: "asked",
  approval_recorded: "approved",
  denial_recorded: "denied",
  approval_voided: "gave an approval that no longer counts",
  approval_restored: "gave an approval that counts again",
  cancelled: "cancelled the request",
  resolved_succeeded: "confirmed that the action happened",
  resolved_failed: "confirmed that the action did not happen",
  erased: "erased the request's content"
}

const BY_LEDGER: Partial<Record<HistoryLine["event"], string>> = {
  pending: "More approvals were needed",
  scheduled: "The cooling-off period began",
  approved: "The request was cleared to run",
  denied: "The request was closed",
  cancelled: "The request was cancelled",
  expired: "The request expired",
  executing: "The action started",
  unknown: "The action gave no clear outcome",
  succeeded: "The action succeeded",
  failed: "The action did not happen",
  late_succeeded: "The action reported late that it had succeeded",
  late_failed: "The action reported late that it had done nothing",
  class_added: "Another policy began to apply",
  blocked: "The action has changed since it was approved, so it did not run",
  erased: "The request's content was erased"
}

/** What happened. If the entry has a `by`, these words follow that person's name. */
export const toDeed = ({ by, cause, event, role }: HistoryLine): string => {
  if (cause === "replaced") return "edited the request"
  if (cause === "abandoned") return "The agent's call was stopped, which cancelled the request"
  const deed = (by === undefined ? BY_LEDGER : BY_PERSON)[event] ?? event
  return role === undefined ? deed : `${deed} as ${shortRole(role)}`
}
