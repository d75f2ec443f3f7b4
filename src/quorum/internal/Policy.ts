import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { Setting } from "../../core/internal/Check.ts"
import { domainDigest } from "../../core/internal/crypto.ts"
import * as Format from "../../core/internal/Format.ts"
import { readMillis, type TimeSpan } from "../../core/internal/time.ts"
import { withoutVersion } from "../../core/Role.ts"

export const MAX_APPROVALS = 10_000
const MAX_GROUPS = 100

interface Common {
  /** A lower-case label, such as `high-impact-write`. */
  readonly actionClass: string
  /** A cooling-off period between the last approval that is needed and the start. Only requests can have one. */
  readonly delay?: TimeSpan | undefined
}

/** A number of approvals from a list of roles, as in OpenMed. */
interface ByCount extends Common {
  /** From 1 to 10,000. */
  readonly requiredCount: number
  /** An approval counts only if its role is here exactly, version included. */
  readonly allowedReviewerRoles: ReadonlyArray<string>
  /** Whether each role counts once, whatever its version. By default `true`. */
  readonly distinctRoles?: boolean | undefined
  /** Roles that never count, in any version. The actual requester's role is excluded anyway. */
  readonly excludedRequesterRoles?: ReadonlyArray<string> | undefined
}

/** `count` people, by default one, from every group. A person fills one seat. */
interface ByGroups extends Common {
  readonly groups: ReadonlyArray<{ readonly roles: ReadonlyArray<string>; readonly count?: number | undefined }>
}

/** Nobody is asked. The action is still recorded, and runs at most once. */
interface WithoutApproval extends Common {
  /** Only `true` is taken. */
  readonly withoutApproval: boolean
}

/** The rules for one class of action. */
export type Options = ByCount | ByGroups | WithoutApproval

const count = Format.integer("invalid_required_count", 1, MAX_APPROVALS)
const distinct = Format.oneOf("invalid_distinct_roles", [true, false])

export const QuorumPolicy = Schema.Struct({
  actionClass: Format.actionClass.schema,
  /** For groups, the sum of their counts. Without approval, 0. */
  requiredCount: Schema.Natural,
  /** For groups, the roles of them all. */
  allowedReviewerRoles: Schema.Array(Format.role.schema),
  distinctRoles: distinct.schema,
  excludedRequesterRoles: Schema.Array(Format.role.schema),
  groups: Schema.optionalKey(
    Schema.Array(Schema.Struct({ roles: Schema.Array(Format.role.schema), count: count.schema }))
  ),
  withoutApproval: Schema.optionalKey(Schema.Literal(true)),
  delaySeconds: Schema.optionalKey(Schema.Natural),
  digest: Format.digest.schema
})

/** A valid policy. Its `digest` commits to every rule, and does not depend on the order of the roles. */
export type QuorumPolicy = typeof QuorumPolicy.Type

/** The allowed roles that no exclusion removes. */
export const eligibleRoles = (
  policy: Pick<QuorumPolicy, "allowedReviewerRoles" | "excludedRequesterRoles">,
  requesterRole: string | undefined
): ReadonlyArray<string> => {
  const excluded = new Set(policy.excludedRequesterRoles.map(withoutVersion))
  if (requesterRole !== undefined) excluded.add(withoutVersion(requesterRole))
  return policy.allowedReviewerRoles.filter((role) => !excluded.has(withoutVersion(role)))
}

type Rules = Omit<QuorumPolicy, "digest">

/** A policy that OpenMed could express has OpenMed's digest. */
export const digestOf = (rules: Rules): string => {
  const { delaySeconds = 0, groups = [], withoutApproval = false } = rules
  const counted = [
    rules.actionClass,
    rules.requiredCount,
    rules.allowedReviewerRoles,
    rules.distinctRoles,
    rules.excludedRequesterRoles
  ]
  if (delaySeconds === 0 && groups.length === 0 && !withoutApproval) {
    return domainDigest("openmed.agent.approval_quorum.policy.v1", JSON.stringify(counted))
  }
  const seats = groups.map((group) => [group.roles, group.count])
  return domainDigest("effect-approvals.policy.v1", JSON.stringify([...counted, seats, withoutApproval, delaySeconds]))
}

const readRoles = (given: unknown, field: string): ReadonlyArray<string> => {
  if (!Array.isArray(given) || given.length > MAX_APPROVALS) return Setting.refuse("invalid_roles", field)
  const roles = Array.from(given, (role) => Setting.expect(Format.role, role, "reviewer_role"))
  return new Set(roles).size === roles.length ? Object.freeze(roles.sort()) : Setting.refuse("invalid_roles", field)
}

type Form = Omit<Rules, "actionClass" | "delaySeconds">

const NO_SEATS: Form = { requiredCount: 0, allowedReviewerRoles: [], distinctRoles: false, excludedRequesterRoles: [] }

const readByCount = (options: ByCount): Form => {
  Setting.only(options, [
    "actionClass",
    "delay",
    "requiredCount",
    "allowedReviewerRoles",
    "distinctRoles",
    "excludedRequesterRoles"
  ])
  const { distinctRoles = true, excludedRequesterRoles = [] } = options
  const form = {
    requiredCount: Setting.expect(count, options.requiredCount, "required_count"),
    distinctRoles: Setting.expect(distinct, distinctRoles, "distinct_roles"),
    allowedReviewerRoles: readRoles(options.allowedReviewerRoles, "allowed_reviewer_roles"),
    excludedRequesterRoles: readRoles(excludedRequesterRoles, "excluded_requester_roles")
  }
  const usable = new Set(eligibleRoles(form, undefined).map(withoutVersion)).size
  return usable < (form.distinctRoles ? form.requiredCount : 1) ? Setting.refuse("impossible_quorum") : form
}

const readByGroups = (options: ByGroups): Form => {
  const given = Setting.only(options, ["actionClass", "delay", "groups"]).groups
  if (!Array.isArray(given) || given.length === 0 || given.length > MAX_GROUPS)
    Setting.refuse("invalid_policy", "groups")
  const groups = Array.from(given, (group) => {
    const roles = readRoles(Setting.only(group, ["roles", "count"]).roles, "roles")
    if (roles.length === 0) Setting.refuse("invalid_policy", "roles")
    return Object.freeze({ roles, count: Setting.optional(count, group.count, "count") ?? 1 })
  }).sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1))
  return {
    ...NO_SEATS,
    requiredCount: Setting.expect(
      count,
      groups.reduce((sum, group) => sum + group.count, 0),
      "count"
    ),
    allowedReviewerRoles: readRoles([...new Set(groups.flatMap(({ roles }) => roles))], "roles"),
    groups: Object.freeze(groups)
  }
}

const readWithoutApproval = (options: WithoutApproval): Form =>
  Setting.only(options, ["actionClass", "delay", "withoutApproval"]).withoutApproval === true
    ? { ...NO_SEATS, withoutApproval: true }
    : Setting.refuse("invalid_policy", "without_approval")

const isPolicy = Schema.is(QuorumPolicy)

/** A policy is read like its options, so its digest and its derived fields are never taken on trust. */
const toOptions = ({ delaySeconds = 0, digest: _, groups, withoutApproval, ...byCount }: QuorumPolicy): Options => {
  const common = { actionClass: byCount.actionClass, delay: `${delaySeconds} seconds` } as const
  return groups ? { ...common, groups } : withoutApproval ? { ...common, withoutApproval } : { ...byCount, ...common }
}

const hasField = <K extends "groups" | "withoutApproval">(
  options: Options,
  name: K
): options is Extract<Options, Record<K, unknown>> => Reflect.get(options, name) !== undefined

/** Throws an `ApprovalInvalidConfiguration`. */
export const readPolicy = (given: Options): QuorumPolicy => {
  const options = isPolicy(given)
    ? toOptions(Setting.only<QuorumPolicy>(given, Struct.keys(QuorumPolicy.fields)))
    : given
  const actionClass = Setting.expect(Format.actionClass, options.actionClass, "action_class")
  const delaySeconds = Math.ceil(readMillis(Setting, options.delay ?? "0 seconds", "delay") / 1000)
  const form = hasField(options, "groups")
    ? readByGroups(options)
    : hasField(options, "withoutApproval")
      ? readWithoutApproval(options)
      : readByCount(options)
  const rules = { actionClass, ...form, ...(delaySeconds > 0 && { delaySeconds }) }
  return Object.freeze({ ...rules, digest: digestOf(rules) })
}
