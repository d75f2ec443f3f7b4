/** What a rule gives: events to append, and perhaps a refusal, which is raised once those are committed. */
import { ApprovalTooLate, ApprovalWrongState } from "../../../core/ApprovalError.ts"
import type { Event, Opened } from "./events.ts"
import type { Facts } from "./Facts.ts"
import { isValid, standingOf } from "./standing.ts"
import { applyTo, type Change, hasStarted, isOpen, type RequestRecord } from "./state.ts"

export interface Decision<E = never> {
  /** The request that the answer is about, after the changes. */
  readonly record: RequestRecord
  readonly changes: ReadonlyArray<Change>
  readonly refusal?: E
}

export const emit = ({ changes, record }: Decision, ...events: ReadonlyArray<Exclude<Event, Opened>>): Decision => ({
  record: events.reduce(applyTo, record),
  changes: [...changes, ...events.map((event) => ({ id: record.request.id, event }))]
})

export const refuse = <E>(decision: Decision, refusal: E): Decision<E> => ({ ...decision, refusal })

export const wrongState = (decision: Decision): Decision<ApprovalWrongState> => {
  const { replacedBy, state } = decision.record
  return refuse(decision, new ApprovalWrongState({ state, ...(replacedBy && { replacedBy }) }))
}

export const tooLate = ({ state }: RequestRecord): ApprovalTooLate | undefined =>
  hasStarted(state) ? new ApprovalTooLate({ state }) : undefined

/** When the passing of time will change a request for good. */
export const dueAt = ({ request, since, state }: RequestRecord, unknownAfterSeconds: number): number | undefined =>
  isOpen(state) ? request.expiresAt : state === "executing" ? since + unknownAfterSeconds : undefined

/** Every rule starts here. An expiry is recorded once seen, so a clock that goes back cannot undo it. */
export const asOfNow = (record: RequestRecord, facts: Facts): Decision => {
  const at = dueAt(record, facts.unknownAfterSeconds)
  const unchanged = { record, changes: [] }
  // Written this way round so that a clock that gives NaN denies.
  return at === undefined || facts.now < at
    ? unchanged
    : emit(unchanged, { event: isOpen(record.state) ? "expired" : "unknown", at })
}

/** Records which approvals are void today, and the state that follows. */
export const recount = (decision: Decision, facts: Facts): Decision => {
  const { record } = decision
  if (!isOpen(record.state)) return decision
  const at = facts.now
  const verdicts = record.votes.flatMap((vote, index) => {
    const { by, isVoid, keyId, role } = vote
    const event = isVoid ? "approval_restored" : "approval_voided"
    return isValid(record, vote, facts) === isVoid ? [{ event, at, by, role, keyId, vote: index } as const] : []
  })
  const { state } = standingOf(record, facts)
  return emit(decision, ...verdicts, ...(isOpen(state) && state !== record.state ? [{ event: state, at }] : []))
}
