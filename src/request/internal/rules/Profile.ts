/**
 * All that the tally needs of an open request, without its people. Many requests share one profile, and the store
 * indexes them by it. So a query can count each profile by today's keys and policies, and then read only the requests
 * that it wants, although nothing was written when a key or a policy changed.
 */
import * as Schema from "effect/Schema"
import { QuorumPolicy } from "../../../quorum/internal/Policy.ts"
import { tally } from "../../../quorum/internal/tally.ts"
import type { Facts } from "./Facts.ts"
import { bindingOf, wasRevoked } from "./standing.ts"
import { hasEvent, type RequestRecord } from "./state.ts"

const Approval = Schema.Struct({ role: Schema.String, keyId: Schema.String, fingerprint: Schema.String })
export type Approval = typeof Approval.Type

export const Profile = Schema.Struct({
  action: Schema.optional(Schema.String),
  pinned: Schema.Array(QuorumPolicy),
  classes: Schema.Array(Schema.String),
  requesterRole: Schema.optional(Schema.String),
  /** How many people have given each set of approvals. */
  voters: Schema.Array(Schema.Struct({ approvals: Schema.Array(Approval), count: Schema.Natural })),
  isScheduled: Schema.Boolean,
  isBlocked: Schema.Boolean
})
export type Profile = typeof Profile.Type

/** Each different item, in a fixed order, with how often it occurs. */
const counted = <A>(items: Iterable<A>): ReadonlyArray<readonly [A, number]> =>
  [...Map.groupBy(items, (item) => JSON.stringify(item))]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([, same]) => same.slice(0, 1).map((item) => [item, same.length] as const))

/** There is none while a vote from version 1 is among its approvals, since only a signature check can judge that. */
export const profileOf = (record: RequestRecord, facts: Facts): Profile | undefined => {
  const votes = record.votes.filter((vote) => !wasRevoked(record, vote, facts))
  if (votes.some(({ fingerprint }) => fingerprint === undefined)) return undefined
  const people = Array.from(Map.groupBy(votes, ({ by }) => by).values(), (own) =>
    counted(own.map(({ fingerprint = "", keyId, role }) => ({ role, keyId, fingerprint }))).map(
      ([approval]) => approval
    )
  )
  return {
    action: record.opened.action,
    pinned: record.pinned,
    classes: record.classes,
    requesterRole: record.request.requesterRole,
    voters: counted(people).map(([approvals, count]) => ({ approvals, count })),
    isScheduled: record.state === "scheduled",
    isBlocked: hasEvent(record, "blocked")
  }
}

export interface Prospect {
  readonly lacksPolicy: boolean
  /** Whether it has all of its approvals. */
  readonly hasQuorum: boolean
  readonly delaySeconds: number
  /** The roles in which a new person's approval would help. */
  readonly wantedRoles: ReadonlyArray<string>
}

export const prospectOf = (
  profile: Profile,
  policyOf: Facts["policyOf"],
  isVouched: (approval: Approval) => boolean
): Prospect => {
  const { delaySeconds, lacksPolicy, policies } = bindingOf(profile, policyOf)
  const voters = profile.voters.flatMap(({ approvals, count }) =>
    Array.from({ length: count }, () => ({ roles: approvals.filter(isVouched).map(({ role }) => role) }))
  )
  const unmet = policies
    .map((policy) => tally(policy, profile.requesterRole, voters))
    .filter(({ satisfied }) => !satisfied)
  return {
    lacksPolicy,
    delaySeconds,
    hasQuorum: unmet.length === 0 && !lacksPolicy,
    wantedRoles: lacksPolicy ? [] : unmet.flatMap(({ openRoles }) => openRoles)
  }
}
