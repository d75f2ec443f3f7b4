/** From a caller's authorizations to a decision. The evaluator and the store share these steps. */
import * as Schema from "effect/Schema"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import { type ApprovalAuthorization, isMinted } from "../../token/internal/Authorization.ts"
import type { QuorumDecision } from "../QuorumDecision.ts"
import { MAX_APPROVALS, type QuorumPolicy } from "./Policy.ts"
import { tally } from "./tally.ts"

export interface Question {
  readonly actionClass: string
  readonly actionDigest: string
  readonly requesterRole: string
  /** At most 10,000, each from `ApprovalVerifier.consumeAuthorization` in this process. */
  readonly authorizations: ReadonlyArray<ApprovalAuthorization>
}

/** All that a quorum keeps of an authorization. */
export const Evidence = Schema.Struct({
  digest: Format.digest.schema,
  role: Format.role.schema,
  /** Missing from what version 1 stored, which expires within a day. */
  key: Schema.optionalKey(Schema.Struct({ id: Format.keyId.schema, fingerprint: Schema.String })),
  consumedAt: Format.timestamp.schema,
  expiresAt: Format.timestamp.schema
})
export type Evidence = typeof Evidence.Type

export interface Submission {
  readonly policy: QuorumPolicy
  readonly actionDigest: string
  readonly requesterRole: string
  /** Every token that was submitted, eligible or not. */
  readonly tokenDigests: ReadonlySet<string>
  /** Those that are for this action and were submitted once. Every copy of a repeated token is left out. */
  readonly evidence: ReadonlyArray<Evidence>
}

const minted: Format.Rule<ApprovalAuthorization, "invalid_authorization"> = {
  code: "invalid_authorization",
  is: isMinted
}

export const readSubmissionOrThrow = (
  policyOf: (actionClass: string) => QuorumPolicy | undefined,
  question: Question
): Submission => {
  const policy = policyOf(question.actionClass) ?? Argument.refuse("unknown_action_class", "action_class")
  if (policy.withoutApproval || policy.delaySeconds) Argument.refuse("needs_request", "action_class")
  const actionDigest = Argument.expect(Format.digest, question.actionDigest, "action_digest")
  const requesterRole = Argument.expect(Format.role, question.requesterRole, "reviewer_role")
  const given: unknown = question.authorizations
  if (!Array.isArray(given)) return Argument.refuse("invalid_authorization", "authorizations")
  if (given.length > MAX_APPROVALS) return Argument.refuse("too_many_authorizations", "authorizations")

  const tokenDigests = new Set<string>()
  const repeated = new Set<string>()
  const evidence: Array<Evidence> = []
  for (const item of given) {
    const {
      consumedAt,
      expiresAt,
      keyFingerprint,
      keyId,
      receipt,
      reviewerRole: role
    } = Argument.expect(minted, item, "authorizations")
    const digest = receipt.tokenDigest
    if (tokenDigests.has(digest)) repeated.add(digest)
    tokenDigests.add(digest)
    const key = { id: keyId, fingerprint: keyFingerprint }
    if (receipt.actionDigest === actionDigest) evidence.push({ digest, role, key, consumedAt, expiresAt })
  }
  return {
    policy,
    actionDigest,
    requesterRole,
    tokenDigests,
    evidence: evidence.filter(({ digest }) => !repeated.has(digest))
  }
}

export const isLive = ({ consumedAt, expiresAt }: Evidence, now: number): boolean =>
  consumedAt <= now && now < expiresAt

export const decide = (
  { actionDigest, policy, requesterRole }: Submission,
  live: ReadonlyArray<Evidence>
): QuorumDecision => {
  // Each token is a voter of its own. The lowest digest takes a seat, so the order of arrival makes no difference.
  const voters = live
    .map(({ digest, role }) => ({ digest, role, roles: [role] }))
    .sort((a, b) => (a.digest < b.digest ? -1 : 1))
  const { counted, satisfied } = tally(policy, requesterRole, voters)
  return {
    actionDigest,
    approvedCount: counted.length,
    policyDigest: policy.digest,
    receiptDigests: counted.map(({ digest }) => digest).sort(),
    requesterRole,
    requiredCount: policy.requiredCount,
    reviewerRoles: [...new Set(counted.map(({ role }) => role))].sort(),
    satisfied
  }
}
