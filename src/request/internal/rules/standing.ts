/** Where a request truly stands: its votes, counted by today's keys, revocations and policies. */
import type { ApprovalIneligibleVote, RequestState } from "../../../core/ApprovalError.ts"
import { eligibleRoles, type QuorumPolicy } from "../../../quorum/internal/Policy.ts"
import { type Tally, tally, type Voter } from "../../../quorum/internal/tally.ts"
import { realmOf } from "../formats.ts"
import type { ApprovalRequest } from "../requestFormat.ts"
import { type Facts, isRevoked, wasRevokedSince } from "./Facts.ts"
import { isOpen, type RequestRecord, type StoredVote } from "./state.ts"

export type Ineligibility = ApprovalIneligibleVote["reason"]["_tag"]

export interface Binding {
  readonly policies: ReadonlyArray<QuorumPolicy>
  /** Whether one of its classes has no policy today, so that it cannot be approved. */
  readonly lacksPolicy: boolean
  readonly delaySeconds: number
}

/** The pinned policies, and today's for each class. So a stricter policy asks for more, and a looser one releases nothing. */
export const bindingOf = (
  { classes, pinned }: Pick<RequestRecord, "classes" | "pinned">,
  policyOf: Facts["policyOf"]
): Binding => {
  const current = classes.flatMap((actionClass) => policyOf(actionClass) ?? [])
  const policies = [...new Map([...pinned, ...current].map((policy) => [policy.digest, policy])).values()]
  return {
    policies,
    lacksPolicy: current.length < classes.length,
    delaySeconds: Math.max(...policies.map(({ delaySeconds = 0 }) => delaySeconds))
  }
}

/** Those of a person's roles that let them see a request and deny it. */
export const listedRoles = (policies: Binding["policies"], roles: ReadonlyArray<string>): ReadonlyArray<string> =>
  roles.filter((role) => policies.some((policy) => policy.allowedReviewerRoles.includes(role)))

/** Those of a person's roles in which they may approve. */
export const approvingRoles = (
  policies: Binding["policies"],
  { requesterRole }: ApprovalRequest,
  roles: ReadonlyArray<string>
): ReadonlyArray<string> =>
  roles.filter((role) => policies.some((policy) => eligibleRoles(policy, requesterRole).includes(role)))

/** Why a person may cast no vote at all on a request, if so. */
export const barOf = (request: ApprovalRequest, person: string): Ineligibility | undefined => {
  if (realmOf(person) !== realmOf(request.requester)) return "OtherSecret"
  return person === request.requester || person === request.onBehalfOf ? "OwnRequest" : undefined
}

export const wasRevoked = ({ request }: RequestRecord, vote: StoredVote, { revocations }: Facts): boolean =>
  wasRevokedSince(revocations, vote.by, request.tenant, vote.revocationsSeen ?? 0)

/** A key that cannot be looked up voids nothing, and a closed request keeps the verdicts that it had. */
export const isValid = (record: RequestRecord, vote: StoredVote, facts: Facts): boolean =>
  isOpen(record.state)
    ? barOf(record.request, vote.by) === undefined &&
      !wasRevoked(record, vote, facts) &&
      (facts.vouched.get(vote.digest) ?? !vote.isVoid)
    : !vote.isVoid

export const toVoters = (
  approvals: ReadonlyArray<{ readonly by: string; readonly role: string }>
): ReadonlyArray<Voter & { readonly by: string }> =>
  Array.from(
    Map.groupBy(approvals, ({ by }) => by),
    ([by, own]) => ({ by, roles: own.map(({ role }) => role) })
  )

export interface Standing extends Binding {
  readonly state: RequestState
  readonly since: number
  /** The valid ones, in order of arrival. */
  readonly approvals: ReadonlyArray<StoredVote>
  /** One for each policy. */
  readonly tallies: ReadonlyArray<Tally<Voter>>
  /** When the last approval that is needed arrived, if it has. */
  readonly quorumAt: number | undefined
}

const talliesOf = (
  policies: Binding["policies"],
  request: ApprovalRequest,
  approvals: Parameters<typeof toVoters>[0]
) => {
  const voters = toVoters(approvals)
  return policies.map((policy) => tally(policy, request.requesterRole, voters))
}

const allSatisfied = (tallies: Standing["tallies"]): boolean => tallies.every(({ satisfied }) => satisfied)

/** Another approval never lowers a count, so the shortest run of approvals that is enough can be found by halving. */
const quorumTime = (
  { opened, request }: RequestRecord,
  policies: Binding["policies"],
  approvals: Standing["approvals"]
): number => {
  let [tooFew, enough] = [-1, approvals.length]
  while (enough - tooFew > 1) {
    const middle = Math.floor((tooFew + enough) / 2)
    if (allSatisfied(talliesOf(policies, request, approvals.slice(0, middle)))) enough = middle
    else tooFew = middle
  }
  return Math.max(opened.at, ...approvals.slice(0, enough).map(({ at }) => at))
}

export const standingOf = (record: RequestRecord, facts: Facts): Standing => {
  const { pinned, request, since, starts, state, votes } = record
  const atStart = starts[0] && { policies: [...pinned, ...(starts[0].policies ?? [])], lacksPolicy: false }
  const binding = { ...bindingOf(record, facts.policyOf), ...atStart }
  const approvals = votes.filter((vote) => vote.event === "approval_recorded" && isValid(record, vote, facts))
  const tallies = talliesOf(binding.policies, request, approvals)
  if (!isOpen(state)) return { ...binding, state, since, approvals, tallies, quorumAt: undefined }

  const quorumAt =
    allSatisfied(tallies) && !binding.lacksPolicy ? quorumTime(record, binding.policies, approvals) : undefined
  const isCoolingOff = binding.delaySeconds > 0 && !(facts.now >= (quorumAt ?? Infinity) + binding.delaySeconds)
  const current = quorumAt === undefined ? "pending" : isCoolingOff ? "scheduled" : "approved"
  return { ...binding, state: current, since: current === state ? since : facts.now, approvals, tallies, quorumAt }
}

/** Whether this person's approval, in all of these roles, would bring the request nearer to being approved. */
export const canHelp = (record: RequestRecord, facts: Facts, by: string, roles: ReadonlyArray<string>): boolean => {
  const { approvals, lacksPolicy, policies, state, tallies } = standingOf(record, facts)
  const { request } = record
  if (state !== "pending" || lacksPolicy || barOf(request, by) || isRevoked(facts.revocations, by, request.tenant))
    return false
  const after = talliesOf(policies, request, [...approvals, ...roles.map((role) => ({ by, role }))])
  return tallies.some(({ counted, satisfied }, index) => !satisfied && after[index]?.counted.length !== counted.length)
}
