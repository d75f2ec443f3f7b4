/** Starting an action, and what became of it. */
import { ApprovalActionMismatch, ApprovalPolicyChanged, type ApprovalWrongState } from "../../../core/ApprovalError.ts"
import { type Decision, emit, recount, refuse, wrongState } from "./Decision.ts"
import type { Facts } from "./Facts.ts"
import { standingOf } from "./standing.ts"
import { hasEvent, isFinished, isOpen, type KeyState, type RequestRecord } from "./state.ts"

export interface Run {
  readonly runId: string
  /** Of the input that the handler would get. */
  readonly actionDigest: string
  /** The class that today's code finds for that input. */
  readonly actionClass: string
  /** Whether this repeats an idempotent action whose outcome is unknown. */
  readonly isRepeat: boolean
}

export type Outcome = "succeeded" | "failed" | "unknown"

export type StartRefusal = ApprovalActionMismatch | ApprovalPolicyChanged | ApprovalWrongState

const MAX_REPEATS = 5
export const REPEAT_WINDOW_SECONDS = 12 * 3600

/** When, in milliseconds, an unknown outcome may be repeated, if it still may: after 1 second, then 4, 16, 64 and 256. */
export const repeatAtMillis = ({ events, since, starts, state }: RequestRecord, now: number): number | undefined => {
  const isInWindow = now < (starts[0]?.at ?? -Infinity) + REPEAT_WINDOW_SECONDS
  if (state !== "unknown" || starts.length > MAX_REPEATS || !isInWindow) return undefined
  const ended = events.findLast((one) => one.event === "unknown")
  return (ended?.atMillis ?? since * 1000) + 1000 * 4 ** (starts.length - 1)
}

const isCurrentRun = ({ starts, state }: RequestRecord, runId: string): boolean =>
  state === "executing" && starts.at(-1)?.runId === runId

/** The only way into `executing`. `facts` must come from checking every signature. */
export const start = (before: Decision, run: Run, facts: Facts): Decision<StartRefusal> => {
  const { record } = before
  const { actionClass, runId } = run
  const at = facts.now
  // The reply to this run's own commit was lost. Writing again proves that the first write is durable too.
  if (isCurrentRun(record, runId)) return emit(before, { event: "start_confirmed", at })
  if (run.actionDigest !== record.request.actionDigest) return refuse(before, new ApprovalActionMismatch())
  if (run.isRepeat) {
    const isDue = facts.nowMillis >= (repeatAtMillis(record, at) ?? Infinity)
    // That it once started is only a stored claim, so a repeat needs its approvals as much as a first run does.
    const hasApprovals = standingOf({ ...record, state: "approved", starts: [] }, facts).quorumAt !== undefined
    return isDue && hasApprovals ? emit(before, { event: "executing", at, runId }) : wrongState(before)
  }
  if (!isOpen(record.state)) return wrongState(before)

  const classified = record.classes.includes(actionClass)
    ? before
    : emit(before, { event: "class_added", at, actionClass })
  const counted = recount(classified, facts)
  const { lacksPolicy, policies } = standingOf(counted.record, facts)
  if (lacksPolicy) return refuse(counted, new ApprovalPolicyChanged())
  if (counted.record.state !== "approved") return wrongState(counted)
  const later = policies.filter(({ digest }) => !record.pinned.some((pinned) => pinned.digest === digest))
  return emit(counted, { event: "executing", at, runId, policies: later.length > 0 ? later : undefined })
}

/** Says once that today's schema no longer gives the approved input. */
export const block = (before: Decision, facts: Facts): Decision =>
  isFinished(before.record.state) || hasEvent(before.record, "blocked")
    ? before
    : emit(before, { event: "blocked", at: facts.now, cause: "action_mismatch" })

/** The executor's own report. Making it twice changes nothing. */
export const finish = (before: Decision, runId: string, outcome: Outcome, facts: Facts): Decision => {
  const { record } = before
  const at = facts.now
  const wasResolved = hasEvent(record, "resolved_succeeded", "resolved_failed")
  if (outcome === "succeeded") {
    if (hasEvent(record, "succeeded", "late_succeeded")) return before
    return emit(before, { event: wasResolved ? "late_succeeded" : "succeeded", at })
  }
  // That a repeat did nothing says nothing about the run before it, nor the other way round.
  if (outcome === "failed" && record.starts.length === 1) {
    return hasEvent(record, "failed", "late_failed")
      ? before
      : emit(before, { event: wasResolved ? "late_failed" : "failed", at })
  }
  return isCurrentRun(record, runId) ? emit(before, { event: "unknown", at, atMillis: facts.nowMillis }) : before
}

export const resolve = (
  before: Decision,
  outcome: "succeeded" | "failed",
  by: string,
  facts: Facts
): Decision<ApprovalWrongState> => {
  const { state } = before.record
  if (state === outcome) return before
  return state === "executing" || state === "unknown" || state === "failed"
    ? emit(before, { event: `resolved_${outcome}`, at: facts.now, by })
    : wrongState(recount(before, facts))
}

/** An edit keeps most of an input, so the requests that this one replaces are erased with it. */
export const erase = (
  before: Decision,
  state: KeyState,
  by: string | undefined,
  facts: Facts
): Decision<ApprovalWrongState> => {
  const { record } = before
  if (!isFinished(record.state)) return wrongState(recount(before, facts))
  // A late denial or a resolve can add a name or a reason after an erasure.
  const own = record.events.at(-1)?.event === "erased" ? before : emit(before, { event: "erased", at: facts.now, by })
  const replaced = state.find(({ request }) => request.id === record.opened.replaces)
  return replaced
    ? { ...own, changes: [...own.changes, ...erase({ record: replaced, changes: [] }, state, by, facts).changes] }
    : own
}
