/** Checks an evidence document, in the order of its specification. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { digestOfAction } from "../../action/internal/Snapshot.ts"
import * as Failure from "../../core/ApprovalError.ts"
import { Received } from "../../core/internal/Check.ts"
import { sha256 } from "../../core/internal/crypto.ts"
import { writePlainJson } from "../../core/internal/plainJson.ts"
import { authenticate } from "../../keys/internal/authenticate.ts"
import { type ApprovalKey, verify as verifySignature } from "../../keys/internal/Key.ts"
import { digestOf, QuorumPolicy } from "../../quorum/internal/Policy.ts"
import { tally } from "../../quorum/internal/tally.ts"
import { Party } from "../../request/internal/Details.ts"
import { parseRequest, request as requestFormat } from "../../request/internal/requestFormat.ts"
import { barOf, toVoters } from "../../request/internal/rules/standing.ts"
import { HistoryEvent } from "../../request/internal/Status.ts"
import { type ParsedVote, parseVote } from "../../request/internal/voteFormat.ts"
import { type Evidence, readEvidence, readPublicKeys } from "./evidenceFormat.ts"

const { optional } = Schema

const VoteFields = {
  decision: Schema.Literals(["approve", "deny"]),
  reviewer: Schema.String,
  name: optional(Schema.String),
  role: Schema.String,
  reason: optional(Schema.String),
  keyId: Schema.String
}

export const Report = Schema.Struct({
  /** Only `approved_by_people` says that checked signatures meet every policy. It does not say that the action ran. */
  verdict: Schema.Literals(["approved_by_people", "denied", "no_approval_needed", "not_approved", "cannot_be_checked"]),
  /** What digests and the votes' signatures show. */
  proven: Schema.Struct({
    request: requestFormat.schema,
    /** Both are there only if the document holds the input. They are then what the request names. */
    action: optional(Schema.String),
    input: optional(Schema.Json),
    /** The one that the request names. */
    policy: QuorumPolicy,
    votes: Schema.Array(Schema.Struct(VoteFields))
  }),
  /** What only the exporter says. */
  stated: Schema.Struct({
    exportedAt: Schema.Number,
    exportKeyId: Schema.String,
    action: optional(Schema.String),
    state: Failure.RequestState,
    events: Schema.Array(HistoryEvent),
    people: Schema.Array(Party),
    otherPolicies: Schema.Array(QuorumPolicy),
    /** Those that the exporter did not count, because their person was revoked or their key removed. */
    voidVotes: Schema.Array(Schema.Struct(VoteFields)),
    /** Those that an outsider cannot check. */
    hmacVotes: Schema.Array(Schema.Struct(VoteFields)),
    erasedVotes: Schema.Natural
  }),
  /** In plain words, whatever limits the proof. */
  notes: Schema.Array(Schema.String)
})
export type Report = typeof Report.Type

export type VerifyError =
  | Failure.ApprovalMalformed
  | Failure.ApprovalUnknownKey
  | Failure.ApprovalInvalidSignature
  | Failure.ApprovalActionMismatch

interface CheckedVote {
  readonly vote: ParsedVote
  readonly counted: boolean
  readonly isProven: boolean
}

const isHmac = ({ signature }: ParsedVote): boolean => signature.startsWith("hmac-sha256:")

const checkVote = Effect.fnUntraced(function* (
  requestText: string,
  keysOf: (keyId: string) => ReadonlyArray<ApprovalKey>,
  text: string,
  counted: boolean
): Effect.fn.Return<CheckedVote, VerifyError> {
  const vote = yield* parseVote(text)
  const keys = keysOf(vote.keyId)
  const isProven = keys.some((key) => authenticate(key, vote, "vote") === undefined)
  if (vote.requestDigest !== sha256(requestText)) return yield* new Failure.ApprovalInvalidSignature({ field: "vote" })
  // The key of a void vote may have leaked, and been withdrawn.
  if (isProven || !counted || isHmac(vote)) return { vote, counted, isProven }
  return yield* keys.length === 0
    ? new Failure.ApprovalUnknownKey()
    : new Failure.ApprovalInvalidSignature({ field: "vote" })
})

const verdictOf = (
  { lacks_policy, policies, state, votes }: Evidence,
  request: Report["proven"]["request"],
  checked: ReadonlyArray<CheckedVote>
): Report["verdict"] => {
  if (state === "denied" || checked.some(({ vote }) => vote.decision === "deny")) return "denied"
  if (lacks_policy) return "not_approved"
  if (policies.every(({ requiredCount }) => requiredCount === 0)) return "no_approval_needed"
  const areEnough = (some: ReadonlyArray<CheckedVote>): boolean => {
    const valid = some.filter(({ counted, vote }) => counted && barOf(request, vote.reviewer) === undefined)
    const voters = toVoters(valid.map(({ vote }) => ({ by: vote.reviewer, role: vote.reviewerRole })))
    return policies.every((policy) => tally(policy, request.requesterRole, voters).satisfied)
  }
  if (areEnough(checked.filter(({ isProven }) => isProven))) return "approved_by_people"
  return areEnough(checked) || votes.some(({ counted, text }) => counted && text === undefined)
    ? "cannot_be_checked"
    : "not_approved"
}

const show = (votes: ReadonlyArray<CheckedVote>): Report["proven"]["votes"] =>
  votes.map(({ vote: { decision, keyId, name, reason, reviewer, reviewerRole } }) => ({
    decision,
    reviewer,
    name,
    role: reviewerRole,
    reason,
    keyId
  }))

export const verify = Effect.fnUntraced(function* (
  document: unknown,
  publicKeys: unknown
): Effect.fn.Return<Report, VerifyError> {
  const keysOf = yield* Received.run(() => readPublicKeys(publicKeys))
  const { evidence, signedText } = yield* Received.run(() => readEvidence(document))
  const exportKeys = keysOf(evidence.key_id)
  if (exportKeys.length === 0) return yield* new Failure.ApprovalUnknownKey()
  if (!exportKeys.some((key) => verifySignature(key, signedText, evidence.signature))) {
    return yield* new Failure.ApprovalInvalidSignature({ field: "evidence" })
  }

  const { action, input, policies, votes } = evidence
  const request = yield* parseRequest(evidence.request)
  const hasInput = input !== undefined
  const inputText = hasInput ? yield* Received.run(() => writePlainJson(input, "input")) : ""
  if (hasInput && digestOfAction(action ?? "", inputText) !== request.actionDigest)
    return yield* new Failure.ApprovalActionMismatch()

  const policy = policies.find(({ digest }) => digest === request.policyDigest)
  if (policy === undefined || policies.some((one) => digestOf(one) !== one.digest)) {
    return yield* new Failure.ApprovalMalformed({ code: "invalid_evidence", field: "policies" })
  }

  const checked: Array<CheckedVote> = []
  for (const { counted, text } of votes)
    if (text !== undefined) checked.push(yield* checkVote(evidence.request, keysOf, text, counted))
  const [hmac, voided] = [checked.filter(({ vote }) => isHmac(vote)), checked.filter(({ counted }) => !counted)]
  const erasedVotes = votes.length - checked.length

  const notes = [
    !hasInput && "The input is left out, so this does not show what was approved.",
    hmac.length > 0 && "Some votes are signed with HMAC, which an outsider cannot check.",
    erasedVotes > 0 && "The signed text of some votes has been erased.",
    voided.length > 0 && "The exporter did not count some votes, since their person was revoked or their key removed.",
    policies.length > 1 && "That the other policies applied is the exporter's statement."
  ]
  return {
    verdict: verdictOf(evidence, request, checked),
    proven: {
      request,
      ...(hasInput && { action, input }),
      policy,
      votes: show(checked.filter(({ isProven }) => isProven))
    },
    stated: {
      exportedAt: evidence.exported_at,
      exportKeyId: evidence.key_id,
      action,
      state: evidence.state,
      events: evidence.events,
      people: evidence.people,
      otherPolicies: policies.filter((one) => one !== policy),
      voidVotes: show(voided),
      hmacVotes: show(hmac),
      erasedVotes
    },
    notes: notes.filter((note) => note !== false)
  }
})
