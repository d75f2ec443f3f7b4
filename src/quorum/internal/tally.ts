/** The quorum rule. The evaluator, the store, the ledger and evidence each pass it the approvals that are valid for them. */
import { withoutVersion } from "../../core/Role.ts"
import { eligibleRoles, type QuorumPolicy } from "./Policy.ts"

/** One person, or one token, with every role in which they have approved. */
export interface Voter {
  readonly roles: ReadonlyArray<string>
}

/** `count` more people, each with one of these roles. */
export interface Need {
  readonly roles: ReadonlyArray<string>
  readonly count: number
}

export interface Tally<V> {
  readonly counted: ReadonlyArray<V>
  readonly satisfied: boolean
  /** The roles in which one more person's approval would count. */
  readonly openRoles: ReadonlyArray<string>
  /** One way to meet the policy from here. */
  readonly needs: ReadonlyArray<Need>
}

interface Seats<V> extends Need {
  readonly holders: Array<V>
}

const seatsOf = (policy: QuorumPolicy, requesterRole: string | undefined): ReadonlyArray<Need> => {
  const roles = eligibleRoles(policy, requesterRole)
  if (policy.groups) {
    const eligible = new Set(roles)
    return policy.groups.map(({ count, roles: all }) => ({ count, roles: all.filter((role) => eligible.has(role)) }))
  }
  if (!policy.distinctRoles) return [{ roles, count: Infinity }]
  return Array.from(Map.groupBy(roles, withoutVersion).values(), (versions) => ({ roles: versions, count: 1 }))
}

/** Whether enough people could ever approve. */
export const isAttainable = (policy: QuorumPolicy, requesterRole: string | undefined): boolean =>
  seatsOf(policy, requesterRole).reduce((sum, { count, roles }) => sum + (roles.length > 0 ? count : 0), 0) >=
  policy.requiredCount

/**
 * A maximum matching of voters to seats, so the order of arrival never changes the count and another approval never
 * lowers it. Where two voters compete for a seat, the earlier in the list keeps it.
 */
export const tally = <V extends Voter>(
  policy: QuorumPolicy,
  requesterRole: string | undefined,
  voters: ReadonlyArray<V>
): Tally<V> => {
  const groups = seatsOf(policy, requesterRole).map((need): Seats<V> => ({ ...need, holders: [] }))
  const byRole = new Map<string, Array<Seats<V>>>()
  for (const group of groups) for (const role of group.roles) byRole.set(role, [...(byRole.get(role) ?? []), group])

  // A search that fails has met only full groups whose holders cannot move, and they stay so.
  const stuck = new Set<Seats<V>>()

  /** Looks for a free seat for these roles, moving others along if `newcomer` is given. */
  const findSeat = (roles: ReadonlyArray<string>, seen: Set<Seats<V>>, newcomer: V | undefined): boolean =>
    roles.some((role) =>
      byRole.get(role)?.some((group) => {
        if (seen.has(group) || stuck.has(group)) return false
        seen.add(group)
        const { count, holders } = group
        const at =
          holders.length < count
            ? holders.length
            : holders.findIndex((other) => findSeat(other.roles, seen, newcomer && other))
        if (at !== -1 && newcomer) holders[at] = newcomer
        return at !== -1
      })
    )

  for (const voter of voters) {
    const seen = new Set<Seats<V>>()
    if (!findSeat(voter.roles, seen, voter)) for (const group of seen) stuck.add(group)
  }

  const counted = groups.flatMap(({ holders }) => holders)
  const missing = policy.requiredCount - counted.length
  const openRoles = [...byRole.keys()].filter((role) => findSeat([role], new Set(), undefined)).sort()
  const needs = policy.groups
    ? groups.map(({ count, holders, roles }) => ({ roles, count: count - holders.length }))
    : [{ roles: openRoles, count: missing }]
  return { counted, satisfied: missing <= 0, openRoles, needs: needs.filter(({ count }) => count > 0) }
}
