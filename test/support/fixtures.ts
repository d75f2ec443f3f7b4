// Values and Layers that tests, child processes and benchmarks share.
import { Effect, Redacted, Schema } from "effect"
import {
  Action,
  ApprovalLedger,
  ApprovalSigner,
  ApprovalToken,
  ApprovalVerifier,
  ConsentIssuer,
  ConsentReceipt,
  KeyProvider,
  Principal,
  QuorumStore,
  NonceStore,
  Vote
} from "effect-approvals"
import { PostgresDatabase } from "effect-approvals/postgres"
import { SqliteDatabase } from "effect-approvals/sqlite"
import { TestApprovals } from "effect-approvals/testing"
import { hash } from "node:crypto"

export const digest = (seed) => `sha256:${hash("sha256", String(seed))}`
export const role = (name) => `role:org.example/${name}`
export const person = (userId) => Effect.runSync(Principal.pseudonym(TestApprovals.key, userId))
export const range = (count) => Array.from({ length: count }, (_, index) => index)

export const testKeys = KeyProvider.layerKey(TestApprovals.key)

export const finance = role("finance")
export const support = role("support")
export const expected = { actionDigest: digest("action"), reviewerRole: finance }

export const Refund = Action.define("refund", Schema.Struct({ order: Schema.String, cents: Schema.Int }))
export const refund = { order: "A-1009", cents: 5000 }
export const refundPolicy = { actionClass: "refund", requiredCount: 2, allowedReviewerRoles: [finance, support] }

export const call = { client: "desk", tool: "set_dose", resource: "ward://4", scope: "write", arguments: { mg: 5 } }

/** A place is `{ path }` for SQLite, or `{ url, schema }` for PostgreSQL. */
export const databaseAt = ({ url, clockToleranceSeconds, ...options }) =>
  url === undefined
    ? SqliteDatabase.layer(options)
    : PostgresDatabase.layer({ url: Redacted.make(url), clockToleranceSeconds, ...options })

/** Every service on a real database, with random nonces. */
export const servicesAt = (place, { keys, policies = [refundPolicy] } = {}) =>
  TestApprovals.layer({ policies, keys, database: databaseAt(place), nonceStore: NonceStore.layerDatabase })

/** `"ok"`, or the failure's code. A defect still fails the test. */
export const codeOf = (effect) => Effect.match(effect, { onSuccess: () => "ok", onFailure: (error) => error.code })

/** Like `codeOf`, followed by the failure's state or reason if it has one. */
export const outcomeOf = (effect) =>
  Effect.match(effect, {
    onSuccess: () => "ok",
    onFailure: ({ code, reason, state }) => [code, state ?? reason?._tag].filter(Boolean).join(" ")
  })

export const consentText = (options) =>
  Effect.map(ConsentIssuer.issue({ ...call, ...options }), ConsentReceipt.serialize)

export const collect = (slot, authorizations = [], options = {}) =>
  QuorumStore.collect({
    progressDigest: digest(slot),
    actionClass: "refund",
    actionDigest: expected.actionDigest,
    requesterRole: role("agent"),
    authorizations,
    ...options
  })

export const issueText = (options) =>
  Effect.map(ApprovalSigner.issue({ ...expected, expiresIn: "5 minutes", ...options }), ApprovalToken.serialize)

export const authorize = (reviewerRole, options) => {
  const target = { actionDigest: options?.actionDigest ?? expected.actionDigest, reviewerRole }
  return Effect.flatMap(issueText({ ...options, ...target }), (token) =>
    ApprovalVerifier.consumeAuthorization(token, target)
  )
}

export const openRefund = (options) =>
  ApprovalLedger.open(Refund, refund, { requester: person("agent"), expiresIn: "1 day", ...options })

export const voteOn = (request, userId, reviewerRole, decision = "approve") =>
  Vote[decision](Refund, refund, request, { reviewer: person(userId), reviewerRole })

export const submitVote = (...args) => Effect.flatMap(voteOn(...args), ApprovalLedger.submit)

export const approveFully = (request) =>
  Effect.andThen(submitVote(request, "user-1", finance), submitVote(request, "user-2", support))

export const approvedRefund = (options) => Effect.tap(openRefund(options), approveFully)

export const executeRefund = ({ id }, handler = Effect.void) =>
  ApprovalLedger.execute(Refund, refund, id, () => handler)

export const stateOf = ({ id }) => Effect.map(ApprovalLedger.status(id), ({ state }) => state)

/** A small seeded generator (xorshift), so that every run of a property test is the same. */
export const seeded = (seed) => {
  let state = parseInt(hash("sha256", String(seed)).slice(0, 8), 16) || 1
  const below = (bound) => {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return (state >>> 0) % bound
  }
  return { below, pick: (items) => items[below(items.length)] }
}

const PIECES = [...'{}[]",:\\ \n01af9-.eE@/AZ', "\u00e9", "\u0000", "\ud83d", "\\u0061", "null", '"x":1,', "1e400"]

/** Deletes, inserts, replaces or repeats a little of the text. */
export const mutate = (random, text) => {
  const at = random.below(text.length + 1)
  const end = at + random.pick([0, 1, 1, 1, 2, 20])
  return (
    text.slice(0, at) +
    random.pick(["", random.pick(PIECES), random.pick(PIECES), text.slice(at, end).repeat(2)]) +
    text.slice(end)
  )
}
