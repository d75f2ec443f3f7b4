/**
 * The state machine, as pure functions from an entry to the next.
 *
 * A step may both change the entry and refuse the caller: an execute that finds a key gone saves `pending` and fails.
 */
import {
  ApprovalActionMismatch,
  ApprovalIneligibleVote,
  ApprovalPolicyChanged,
  ApprovalTooLate,
  ApprovalWrongState,
  type RequestState
} from "../../core/ApprovalError.ts"
import { MAX_APPROVALS } from "../../quorum/internal/Policy.ts"
import { type Ineligibility, ineligibilityFor, isOpen, tallyOf } from "./counting.ts"
import type { Entry, HistoryEvent } from "./Entry.ts"
import type { Claims, ParsedVote } from "./voteFormat.ts"

export interface Step<E> {
  readonly entry: Entry
  readonly refusal?: E
}

export type Outcome = "succeeded" | "failed"

/** What a step knows of today's keys and policies. */
export interface Today {
  readonly now: number
  readonly policyDigest: string | undefined
  readonly isAuthentic: (vote: ParsedVote) => boolean
}

const MAX_VOTES_BY_ONE_PERSON = 100

const logged = (entry: Entry, ...events: ReadonlyArray<HistoryEvent>): Entry => ({
  ...entry,
  history: [...entry.history, ...events]
})

const moved = (entry: Entry, state: RequestState, event: HistoryEvent): Entry =>
  logged({ ...entry, state, since: event.at }, event)

const entered = (entry: Entry, state: RequestState, at: number): Entry =>
  entry.state === state ? entry : moved(entry, state, { event: state, at })

const voteEvent = (event: HistoryEvent["event"], vote: Claims, at: number): HistoryEvent => ({
  event,
  at,
  by: vote.reviewer,
  role: vote.reviewerRole,
  keyId: vote.keyId
})

const tooLate = ({ state }: Entry): ApprovalTooLate | undefined =>
  state === "executing" || state === "succeeded" || state === "failed" ? new ApprovalTooLate({ state }) : undefined

/** Runs before every other step. Expiry is saved once seen, so a clock that goes back cannot undo it. */
export const expire = (entry: Entry, now: number): Entry =>
  isOpen(entry.state) && !(now < entry.request.expiresAt) ? entered(entry, "expired", entry.request.expiresAt) : entry

/** Checks every stored vote again, and sets an open request to `pending` or `approved` accordingly. */
const recount = (entry: Entry, { isAuthentic, now }: Today): Entry => {
  const ineligibility = ineligibilityFor(entry)
  const events: Array<HistoryEvent> = []
  const votes = entry.votes.map((vote) => {
    const isVoid = ineligibility(vote) !== undefined || !isAuthentic(vote)
    if (isVoid !== vote.isVoid) events.push(voteEvent(isVoid ? "approval_voided" : "approval_restored", vote, now))
    return { ...vote, isVoid }
  })
  const checked = events.length === 0 ? entry : logged({ ...entry, votes }, ...events)
  return entered(checked, tallyOf(checked).satisfied ? "approved" : "pending", now)
}

const withVote = (entry: Entry, vote: ParsedVote, now: number): Entry =>
  logged(
    { ...entry, votes: [...entry.votes, { ...vote, isVoid: false }] },
    voteEvent(vote.decision === "approve" ? "approval_recorded" : "denial_recorded", vote, now)
  )

const ineligible = (entry: Entry, reason: Ineligibility): Step<ApprovalIneligibleVote> => ({
  entry,
  refusal: new ApprovalIneligibleVote({ reason: { _tag: reason } })
})

export type VoteRefusal = ApprovalIneligibleVote | ApprovalTooLate | ApprovalWrongState | ApprovalPolicyChanged

/** `vote` must be authentic. */
export const addVote = (entry: Entry, vote: ParsedVote, today: Today): Step<VoteRefusal> => {
  if (entry.votes.some(({ text }) => text === vote.text)) {
    // A repeat adds nothing. But if a key was missing for a while, it is the natural way to have its votes counted again.
    const mayRestore = isOpen(entry.state) && entry.votes.some(({ isVoid }) => isVoid)
    return { entry: mayRestore ? recount(entry, today) : entry }
  }
  const reason = ineligibilityFor(entry)(vote)
  if (reason !== undefined) return ineligible(entry, reason)
  const refusal = tooLate(entry)
  if (refusal !== undefined) return { entry, refusal }
  const earlierVotes = entry.votes.filter(({ reviewer }) => reviewer === vote.reviewer).length
  const isFull = entry.votes.length >= MAX_APPROVALS || earlierVotes >= MAX_VOTES_BY_ONE_PERSON

  // Nothing else may stand in a denial's way: not a changed policy, another vote's key, or the limit on votes.
  if (vote.decision === "deny") {
    if (isOpen(entry.state)) return { entry: entered(withVote(entry, vote, today.now), "denied", today.now) }
    return { entry: entry.state === "denied" && !isFull ? withVote(entry, vote, today.now) : entry }
  }
  if (!isOpen(entry.state)) return { entry, refusal: new ApprovalWrongState({ state: entry.state }) }
  if (today.policyDigest !== entry.request.policyDigest) return { entry, refusal: new ApprovalPolicyChanged() }
  return isFull ? ineligible(entry, "TooManyVotes") : { entry: recount(withVote(entry, vote, today.now), today) }
}

export const cancel = (entry: Entry, by: string | undefined, now: number): Step<ApprovalTooLate> => {
  if (isOpen(entry.state)) return { entry: moved(entry, "cancelled", { event: "cancelled", at: now, by }) }
  const refusal = tooLate(entry)
  return refusal === undefined ? { entry } : { entry, refusal }
}

export type StartRefusal = ApprovalActionMismatch | ApprovalPolicyChanged | ApprovalWrongState

/** The only way into `executing`. */
export const start = (entry: Entry, actionDigest: string, today: Today): Step<StartRefusal> => {
  if (actionDigest !== entry.request.actionDigest) return { entry, refusal: new ApprovalActionMismatch() }
  if (!isOpen(entry.state)) return { entry, refusal: new ApprovalWrongState({ state: entry.state }) }
  if (today.policyDigest !== entry.request.policyDigest) return { entry, refusal: new ApprovalPolicyChanged() }
  const counted = recount(entry, today)
  return counted.state === "approved"
    ? { entry: entered(counted, "executing", today.now) }
    : { entry: counted, refusal: new ApprovalWrongState({ state: counted.state }) }
}

/** The executor's own report. If an operator settled the request first, it goes only into the history. */
export const finish = (entry: Entry, outcome: Outcome, now: number): Step<never> => ({
  entry:
    entry.state === "executing" ? entered(entry, outcome, now) : logged(entry, { event: `late_${outcome}`, at: now })
})

export const resolve = (entry: Entry, outcome: Outcome, by: string, now: number): Step<ApprovalWrongState> => {
  if (entry.state === outcome) return { entry }
  return entry.state === "executing" || entry.state === "failed"
    ? { entry: moved(entry, outcome, { event: `resolved_${outcome}`, at: now, by }) }
    : { entry, refusal: new ApprovalWrongState({ state: entry.state }) }
}
