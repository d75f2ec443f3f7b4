import * as Schema from "effect/Schema"
import { Setting } from "../../core/internal/Check.ts"
import { domainDigest } from "../../core/internal/crypto.ts"
import * as Format from "../../core/internal/Format.ts"
import { withoutVersion } from "../../core/Role.ts"

export const MAX_APPROVALS = 10_000

/** The rules for one class of action. */
export interface Options {
  /** A lower-case label, such as `high-impact-write`. */
  readonly actionClass: string
  /** From 1 to 10,000. */
  readonly requiredCount: number
  /** An approval counts only if its role is here exactly, version included. */
  readonly allowedReviewerRoles: ReadonlyArray<string>
  /** Whether each role counts once, whatever its version. By default `true`. */
  readonly distinctRoles?: boolean | undefined
  /** Roles that never count, in any version. The actual requester's role is excluded anyway. */
  readonly excludedRequesterRoles?: ReadonlyArray<string> | undefined
}

const count = Format.integer("invalid_required_count", 1, MAX_APPROVALS)
const distinct = Format.oneOf("invalid_distinct_roles", [true, false])

export const QuorumPolicy = Schema.Struct({
  actionClass: Format.actionClass.schema,
  requiredCount: count.schema,
  allowedReviewerRoles: Schema.Array(Format.role.schema),
  distinctRoles: distinct.schema,
  excludedRequesterRoles: Schema.Array(Format.role.schema),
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

export const digestOf = (rules: Omit<QuorumPolicy, "digest">): string =>
  domainDigest(
    "openmed.agent.approval_quorum.policy.v1",
    JSON.stringify([
      rules.actionClass,
      rules.requiredCount,
      rules.allowedReviewerRoles,
      rules.distinctRoles,
      rules.excludedRequesterRoles
    ])
  )

const readRoles = (given: unknown, field: string): ReadonlyArray<string> => {
  if (!Array.isArray(given) || given.length > MAX_APPROVALS) return Setting.refuse("invalid_roles", field)
  const roles = Array.from(given, (role) => Setting.expect(Format.role, role, "reviewer_role"))
  return new Set(roles).size === roles.length ? Object.freeze(roles.sort()) : Setting.refuse("invalid_roles", field)
}

/** Call inside `Setting.run`. A policy is read like its options, so a digest is never taken on trust. */
export const readPolicy = (options: Options & { readonly digest?: string }): QuorumPolicy => {
  Setting.only(options, [
    "actionClass",
    "requiredCount",
    "allowedReviewerRoles",
    "distinctRoles",
    "excludedRequesterRoles",
    "digest"
  ])
  const { distinctRoles = true, excludedRequesterRoles = [] } = options
  const rules = {
    actionClass: Setting.expect(Format.actionClass, options.actionClass, "action_class"),
    requiredCount: Setting.expect(count, options.requiredCount, "required_count"),
    distinctRoles: Setting.expect(distinct, distinctRoles, "distinct_roles"),
    allowedReviewerRoles: readRoles(options.allowedReviewerRoles, "allowed_reviewer_roles"),
    excludedRequesterRoles: readRoles(excludedRequesterRoles, "excluded_requester_roles")
  }
  const usable = new Set(eligibleRoles(rules, undefined).map(withoutVersion)).size
  if (usable < (rules.distinctRoles ? rules.requiredCount : 1)) return Setting.refuse("impossible_quorum")
  return Object.freeze({ ...rules, digest: digestOf(rules) })
}
