/** Votes and cancellations. */
import {
  ApprovalIneligibleVote,
  ApprovalPolicyChanged,
  type ApprovalTooLate,
  type ApprovalWrongState
} from "../../../core/ApprovalError.ts"
import { sha256 } from "../../../core/internal/crypto.ts"
import type { ParsedVote } from "../voteFormat.ts"
import { type Decision, emit, recount, refuse, tooLate, wrongState } from "./Decision.ts"
import type { CancelCause, VoteRecorded } from "./events.ts"
import { type Facts, isRevoked } from "./Facts.ts"
import { approvingRoles, barOf, bindingOf, type Ineligibility, listedRoles } from "./standing.ts"
import { isOpen, type RequestRecord } from "./state.ts"

const MAX_VOTES = 1000
const MAX_VOTES_BY_ONE_PERSON = 100

/** A vote whose signature has been checked, by the key with this fingerprint. */
export interface Verified {
  readonly vote: ParsedVote
  readonly fingerprint: string
}

export type VoteRefusal = ApprovalIneligibleVote | ApprovalTooLate | ApprovalWrongState | ApprovalPolicyChanged

export const holdsContent = ({ name, reason }: ParsedVote): boolean => name !== undefined || reason !== undefined

const ineligible = (reason: Ineligibility): ApprovalIneligibleVote =>
  new ApprovalIneligibleVote({ reason: { _tag: reason } })

/** Why a person with these roles may not cast this kind of vote, whatever the request's state. */
export const ineligibilityOf = (
  record: RequestRecord,
  facts: Facts,
  {
    by,
    decision,
    roles
  }: { readonly by: string; readonly decision: ParsedVote["decision"]; readonly roles: ReadonlyArray<string> }
): Ineligibility | undefined => {
  const { request } = record
  const { policies } = bindingOf(record, facts.policyOf)
  const bar = barOf(request, by)
  if (bar !== undefined) return bar
  if (listedRoles(policies, roles).length === 0) return "RoleNotAllowed"
  if (decision === "deny") return undefined
  if (approvingRoles(policies, request, roles).length === 0) return "RoleExcluded"
  return isRevoked(facts.revocations, by, request.tenant) ? "Revoked" : undefined
}

/** Why a person with these roles cannot approve, or edit, the request now. */
export const approvalRefusal = (
  record: RequestRecord,
  facts: Facts,
  by: string,
  roles: ReadonlyArray<string>
): VoteRefusal | undefined => {
  const reason = ineligibilityOf(record, facts, { by, roles, decision: "approve" })
  if (reason !== undefined) return ineligible(reason)
  if (!isOpen(record.state)) return tooLate(record) ?? wrongState({ record, changes: [] }).refusal
  if (bindingOf(record, facts.policyOf).lacksPolicy) return new ApprovalPolicyChanged()
  return isFull(record, by) ? ineligible("TooManyVotes") : undefined
}

const isFull = ({ votes }: RequestRecord, person: string): boolean =>
  votes.length >= MAX_VOTES || votes.filter(({ by }) => by === person).length >= MAX_VOTES_BY_ONE_PERSON

const toEvent = ({ fingerprint, vote }: Verified, facts: Facts): VoteRecorded => ({
  event: vote.decision === "approve" ? "approval_recorded" : "denial_recorded",
  at: facts.now,
  by: vote.reviewer,
  role: vote.reviewerRole,
  keyId: vote.keyId,
  issuedAt: vote.issuedAt,
  digest: sha256(vote.text),
  text: holdsContent(vote) ? undefined : vote.text,
  fingerprint,
  revocationsSeen: facts.revocations.count
})

/** Nothing but its own eligibility stands in a denial's way: not a missing policy, a revocation or the limit on votes. */
const deny = (before: Decision, event: VoteRecorded, facts: Facts): Decision<VoteRefusal> => {
  const { record } = before
  const reason = ineligibilityOf(record, facts, { by: event.by, roles: [event.role], decision: "deny" })
  const refusal = reason ? ineligible(reason) : tooLate(record)
  if (refusal !== undefined) return refuse(before, refusal)
  // Whoever denies an edited request must not think that they have stopped its replacement.
  if (record.replacedBy !== undefined) return wrongState(before)
  if (isOpen(record.state)) return emit(before, event, { event: "denied", at: facts.now })
  return record.state === "denied" && !isFull(record, event.by) ? emit(before, event) : before
}

export const addVote = (before: Decision, verified: Verified, facts: Facts): Decision<VoteRefusal> => {
  const { record } = before
  const event = toEvent(verified, facts)
  // A repeat adds nothing. But if a key was missing for a while, it is the natural way to have that recorded.
  if (record.replacedBy === undefined && record.votes.some(({ digest }) => digest === event.digest))
    return recount(before, facts)
  if (verified.vote.requestDigest !== sha256(record.opened.text)) return refuse(before, ineligible("OtherRequest"))
  if (event.event === "denial_recorded") return deny(before, event, facts)
  const refusal = approvalRefusal(record, facts, event.by, [event.role])
  return refusal ? refuse(before, refusal) : recount(emit(before, event), facts)
}

/** All of them, or none. */
export const addVotes = (before: Decision, votes: ReadonlyArray<Verified>, facts: Facts): Decision<VoteRefusal> => {
  let after = before
  for (const vote of votes) {
    const { refusal, ...next } = addVote(after, vote, facts)
    if (refusal !== undefined) return refuse(before, refusal)
    after = next
  }
  return after
}

export const cancel = (
  before: Decision,
  cause: CancelCause,
  by: string | undefined,
  facts: Facts
): Decision<ApprovalTooLate> => {
  if (isOpen(before.record.state)) return emit(before, { event: "cancelled", at: facts.now, cause, by })
  const refusal = tooLate(before.record)
  return refusal === undefined ? before : refuse(before, refusal)
}
