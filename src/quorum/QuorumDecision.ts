/**
 * Where a quorum stands. A decision is advisory and can be read any number of times, so it does not make an action
 * run once. `ApprovalLedger` does.
 *
 * @module
 */
import * as Schema from "effect/Schema"
import * as SchemaGetter from "effect/SchemaGetter"
import * as Format from "../core/internal/Format.ts"

const Decision = Schema.Struct({
  actionDigest: Format.digest.schema,
  approvedCount: Schema.Natural,
  policyDigest: Format.digest.schema,
  /** The token digests of the approvals that count, sorted. */
  receiptDigests: Schema.Array(Format.digest.schema),
  requesterRole: Format.role.schema,
  requiredCount: Schema.Natural,
  /** Their roles, sorted and without repeats. */
  reviewerRoles: Schema.Array(Format.role.schema),
  /** Follows from the counts, and is not serialized. */
  satisfied: Schema.Boolean
})

export type QuorumDecision = typeof Decision.Type

const Json = Schema.Struct({
  action_digest: Decision.fields.actionDigest,
  approved_count: Decision.fields.approvedCount,
  policy_digest: Decision.fields.policyDigest,
  receipt_digests: Decision.fields.receiptDigests,
  requester_role: Decision.fields.requesterRole,
  required_count: Decision.fields.requiredCount,
  reviewer_roles: Decision.fields.reviewerRoles
})

const toJson = (decision: QuorumDecision): typeof Json.Type => ({
  action_digest: decision.actionDigest,
  approved_count: decision.approvedCount,
  policy_digest: decision.policyDigest,
  receipt_digests: decision.receiptDigests,
  requester_role: decision.requesterRole,
  required_count: decision.requiredCount,
  reviewer_roles: decision.reviewerRoles
})

const fromJson = (json: typeof Json.Type): QuorumDecision => ({
  actionDigest: json.action_digest,
  approvedCount: json.approved_count,
  policyDigest: json.policy_digest,
  receiptDigests: json.receipt_digests,
  requesterRole: json.requester_role,
  requiredCount: json.required_count,
  reviewerRoles: json.reviewer_roles,
  satisfied: json.approved_count >= json.required_count
})

/** A Schema between a decision and its JSON object. A decision is not signed, so a decoded one proves nothing. */
export const schema: Schema.Codec<QuorumDecision, typeof Json.Type> = Json.pipe(
  Schema.decodeTo(Decision, { decode: SchemaGetter.transform(fromJson), encode: SchemaGetter.transform(toJson) })
)

/** The decision's canonical JSON text, which holds only digests, roles and counts. */
export const serialize = (decision: QuorumDecision): string => JSON.stringify(toJson(decision))
