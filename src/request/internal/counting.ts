/** Whose votes count. These are pure functions. */
import type { ApprovalIneligibleVote, RequestState } from "../../core/ApprovalError.ts"
import { eligibleRoles } from "../../quorum/internal/Policy.ts"
import { type Tally, tally } from "../../quorum/internal/tally.ts"
import type { ApprovalRequest } from "../ApprovalRequest.ts"
import type { Entry, StoredVote } from "./Entry.ts"
import { secretFingerprintOf } from "./formats.ts"
import { type Claims, digestOfRequest } from "./voteFormat.ts"

export type Ineligibility = ApprovalIneligibleVote["reason"]["_tag"]

/** Gives a function that says why a vote cannot count for this request, if it cannot. */
export const ineligibilityFor = ({ policy, request }: Entry): ((vote: Claims) => Ineligibility | undefined) => {
  const requestDigest = digestOfRequest(request)
  const roles = new Set(eligibleRoles(policy, request.requesterRole))
  return (vote) => {
    if (vote.requestDigest !== requestDigest) return "OtherRequest"
    if (secretFingerprintOf(vote.reviewer) !== secretFingerprintOf(request.requester)) return "OtherSecret"
    if (vote.reviewer === request.requester) return "OwnRequest"
    if (roles.has(vote.reviewerRole)) return undefined
    return policy.allowedReviewerRoles.includes(vote.reviewerRole) ? "RoleExcluded" : "RoleNotAllowed"
  }
}

/** Each person's latest valid vote. "Latest" is by arrival, so that no host's clock has a say. */
const standingVotes = ({ votes }: Entry): ReadonlyArray<StoredVote> => [
  ...new Map(votes.filter((vote) => !vote.isVoid).map((vote) => [vote.reviewer, vote])).values()
]

export const tallyOf = (entry: Entry): Tally =>
  tally(
    entry.policy,
    entry.request.requesterRole,
    standingVotes(entry)
      .filter((vote) => vote.decision === "approve")
      .map((vote) => ({ digest: vote.reviewer, role: vote.reviewerRole }))
  )

export const isOpen = (state: RequestState): state is "pending" | "approved" =>
  state === "pending" || state === "approved"

/** Where a request stands. It holds no payload and no signature. */
export interface Status {
  readonly request: ApprovalRequest
  readonly state: RequestState
  /** When it entered that state, in Unix seconds. */
  readonly since: number
  /** One for each person: their latest vote that was valid when last checked. */
  readonly votes: ReadonlyArray<Pick<Claims, "decision" | "reviewer" | "reviewerRole" | "keyId" | "issuedAt">>
  readonly approvedCount: number
  readonly requiredCount: number
  /** The roles in which one more approval would count. Empty once the request is closed or has started. */
  readonly openRoles: ReadonlyArray<string>
  /** What the handler gets. Use it to ask the other system whether the action happened. */
  readonly idempotencyKey: string
}

export const statusOf = (entry: Entry): Status => {
  const { counted, openRoles } = tallyOf(entry)
  return {
    request: entry.request,
    state: entry.state,
    since: entry.since,
    votes: standingVotes(entry).map(({ decision, issuedAt, keyId, reviewer, reviewerRole }) => ({
      decision,
      reviewer,
      reviewerRole,
      keyId,
      issuedAt
    })),
    approvedCount: counted.length,
    requiredCount: entry.policy.requiredCount,
    openRoles: isOpen(entry.state) ? openRoles : [],
    idempotencyKey: entry.idempotencyKey
  }
}
