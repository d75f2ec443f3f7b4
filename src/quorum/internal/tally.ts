import { withoutVersion } from "../../core/Role.ts"
import { eligibleRoles, type QuorumPolicy } from "./Policy.ts"

export interface Approval {
  /** Unique among the approvals of one tally. */
  readonly digest: string
  readonly role: string
}

export interface Tally {
  readonly counted: ReadonlyArray<Approval>
  readonly satisfied: boolean
  /** The roles in which one more approval would count. */
  readonly openRoles: ReadonlyArray<string>
}

/** The quorum rule. The evaluator, the store and the ledger each pass it the approvals that are valid for them now. */
export const tally = (
  policy: QuorumPolicy,
  requesterRole: string | undefined,
  approvals: ReadonlyArray<Approval>
): Tally => {
  const roles = eligibleRoles(policy, requesterRole)
  const allowed = new Set(roles)
  const eligible = approvals.filter(({ role }) => allowed.has(role))

  // With distinct roles there is one seat for each role, whatever its version.
  const seats = new Map<string, Approval>()
  for (const approval of policy.distinctRoles ? eligible : []) {
    const seat = withoutVersion(approval.role)
    const holder = seats.get(seat)
    // The lowest digest takes the seat, so the order of arrival makes no difference.
    if (holder === undefined || approval.digest < holder.digest) seats.set(seat, approval)
  }

  const counted = policy.distinctRoles ? [...seats.values()] : eligible
  return {
    counted,
    satisfied: counted.length >= policy.requiredCount,
    openRoles: roles.filter((role) => !seats.has(withoutVersion(role)))
  }
}
