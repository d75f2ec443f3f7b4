// Each stated limit: its size, the code for going over it, and a call at a given size.
import { Effect, Schema } from "effect"
import {
  Action,
  ApprovalLedger,
  ApprovalReceipt,
  ApprovalRequest,
  ApprovalToken,
  ApprovalVerifier,
  ConsentReceipt,
  Evidence,
  QuorumEvaluator,
  QuorumPolicy,
  Review,
  Vote
} from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import {
  authorize,
  codeOf,
  collect,
  consentText,
  expected,
  finance,
  issueText,
  openRefund,
  range,
  refundPolicy,
  role,
  voteOn
} from "../support/fixtures.ts"
import { ask, leader, Payout, policies } from "../support/workflow.ts"

const sealed = Effect.provide(TestApprovals.layer({ policies, actions: [Payout] }))

const [KiB, MiB] = [1024, 1024 * 1024]

const padded =
  (parse, sample, toInput = (text) => text) =>
  (size) =>
    Effect.flatMap(sample, (text) => parse(toInput(text.padEnd(size))))
const nested = (depth) => range(depth).reduce((inner) => [inner], 0)
const Tree = Schema.Union([Schema.Int, Schema.Array(Schema.suspend(() => Tree))])
const text = (size) => "a".repeat(size - 2)
const wideText = (size) => "\u20ac".repeat(Math.floor((size - 2) / 3)) + "a".repeat((size - 2) % 3)

const receipt = Effect.flatMap(issueText(), (token) => ApprovalVerifier.consume(token, expected))
const vote = Effect.flatMap(openRefund(), (request) => voteOn(request, "user-1", finance))
const authorizations = (count) =>
  count > 20_000
    ? Effect.map(authorize(finance), (one) => range(count).map(() => one))
    : Effect.replicateEffect(authorize(finance), count)
const question = { ...expected, actionClass: "refund", requesterRole: role("agent") }

export const limits = {
  "token text": [16 * KiB, "too_large", padded(ApprovalToken.parse, issueText())],
  "token bytes": [16 * KiB, "too_large", padded(ApprovalToken.parse, issueText(), Buffer.from)],
  "token text with a byte-order mark": [
    16 * KiB,
    "too_large",
    padded(ApprovalToken.parse, issueText(), (saved) => `\uFEFF${saved.slice(0, -3)}`)
  ],
  "receipt text": [
    16 * KiB,
    "too_large",
    padded(ApprovalReceipt.parse, Effect.map(receipt, ApprovalReceipt.serialize))
  ],
  "request text": [
    16 * KiB,
    "too_large",
    padded(ApprovalRequest.parse, Effect.map(openRefund(), ApprovalRequest.serialize))
  ],
  "vote text": [16 * KiB, "too_large", padded(Vote.parse, Effect.map(vote, Vote.serialize))],
  "consent receipt text": [64 * KiB, "invalid_receipt", padded(ConsentReceipt.parse, consentText())],
  "action size": [16 * MiB, "json_too_large", (size) => Action.digest(text(size))],
  "action size in UTF-8": [16 * MiB, "json_too_large", (size) => Action.digest(wideText(size))],
  "defined action size": [16 * MiB, "json_too_large", (size) => Action.define("a", Schema.String).digest(text(size))],
  "arguments size": [16 * MiB, "json_too_large", (size) => ConsentReceipt.argumentDigest(wideText(size))],
  "action depth": [256, "json_too_deep", (depth) => Action.digest(nested(depth))],
  "defined action depth": [256, "json_too_deep", (depth) => Action.define("a", Tree).digest(nested(depth))],
  "arguments depth": [256, "json_too_deep", (depth) => ConsentReceipt.argumentDigest(nested(depth))],
  "role length": [
    512,
    "invalid_reviewer_role",
    (size) => issueText({ reviewerRole: `role:${"a.".repeat(240)}org/`.padEnd(size, "n") })
  ],
  "identifier length": [512, "invalid_identifier", (size) => consentText({ tool: "\u{1f489}".repeat(size) })],
  "consent lifetime": [86_400, "invalid_expiry", (seconds) => consentText({ expiresIn: `${seconds} seconds` })],
  "request lifetime": [30 * 86_400, "invalid_expiry", (seconds) => openRefund({ expiresIn: `${seconds} seconds` })],
  "reason length": [
    2000,
    "invalid_reason",
    (size) => sealed(Effect.flatMap(ask(), (id) => Review.deny(id, leader, { reason: "\u0001".repeat(size) })))
  ],
  "name length": [
    200,
    "invalid_name",
    (size) => sealed(ask({}, { requester: { id: "a", name: "\u{1f489}".repeat(size) } }))
  ],
  "tenant length": [200, "invalid_tenant", (size) => openRefund({ tenant: "a".repeat(size) })],
  "context size": [64 * KiB, "invalid_context", (size) => sealed(ask({}, { context: { a: "a".repeat(size - 8) } }))],
  "summary length": [2000, "invalid_context", (size) => sealed(ask({}, { context: { summary: "a".repeat(size) } }))],
  "public keys text": [
    MiB,
    "too_large",
    (size) =>
      sealed(
        Effect.flatMap(
          Effect.all([Effect.flatMap(ask(), Evidence.make), Effect.map(Evidence.publicKeys, JSON.stringify)]),
          ([document, keys]) => Evidence.verify(document, keys.padEnd(size))
        )
      )
  ],
  "groups in a policy": [
    100,
    "invalid_policy",
    (count) => QuorumPolicy.make({ actionClass: "a", groups: range(count).map(() => ({ roles: [finance] })) })
  ],
  "page size": [1000, "invalid_limit", (limit) => ApprovalLedger.list({ limit })],
  "required count": [
    10_000,
    "invalid_required_count",
    (requiredCount) => QuorumPolicy.make({ ...refundPolicy, distinctRoles: false, requiredCount })
  ],
  "roles in a policy": [
    10_000,
    "invalid_roles",
    (count) => QuorumPolicy.make({ ...refundPolicy, allowedReviewerRoles: range(count).map((n) => role(`r${n}`)) })
  ],
  "authorizations in a call": [
    10_000,
    "too_many_authorizations",
    (count) =>
      Effect.flatMap(authorizations(count), (all) => QuorumEvaluator.evaluate({ ...question, authorizations: all }))
  ],
  "approvals in a slot": [
    10_000,
    "too_many_authorizations",
    (count) =>
      Effect.forEach([2, count - 2], (part) => Effect.flatMap(authorizations(part), (all) => collect(count, all)))
  ]
}

if (process.argv[2] === "report") {
  const report = {}
  for (const [name, [limit, , attempt]] of Object.entries(limits)) {
    const codes = Effect.forEach([limit - 1, limit, limit + 1, limit * 10], (size) => codeOf(attempt(size)))
    report[name] = await Effect.runPromise(Effect.provide(codes, TestApprovals.layer({ policies: [refundPolicy] })))
  }
  console.log(JSON.stringify(report))
}
