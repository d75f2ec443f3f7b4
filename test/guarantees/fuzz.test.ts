import { describe, expect, it } from "@effect/vitest"
import { Arbitrary, Cause, Effect, Exit, Layer, Redacted, Schema } from "effect"
import * as Library from "effect-approvals"
import { PostgresDatabase } from "effect-approvals/postgres"
import { SqliteDatabase } from "effect-approvals/sqlite"
import { TestApprovals } from "effect-approvals/testing"
import {
  call,
  consentText,
  digest,
  expected,
  finance,
  issueText,
  mutate,
  openRefund,
  person,
  range,
  Refund,
  refund,
  refundPolicy,
  role,
  seeded,
  voteOn
} from "../support/fixtures.ts"
import { generateKeyPairSync } from "node:crypto"

const {
  Action,
  ApprovalKey,
  ApprovalLedger,
  ApprovalReceipt,
  ApprovalRequest,
  Approvals,
  ApprovalSigner,
  ApprovalWorker,
  Evidence,
  Review,
  ApprovalToken,
  ApprovalVerifier,
  CapabilityGrant,
  CapabilityValidity,
  ConsentIssuer,
  ConsentPolicy,
  ConsentReceipt,
  ConsentVerifier,
  KeyProvider,
  NonceStore,
  Principal,
  QuorumEvaluator,
  QuorumPolicy,
  QuorumStore,
  Vote
} = Library

const withServices = Effect.provide(TestApprovals.layer({ policies: [refundPolicy] }))

const fail = () => {
  throw new Error("marker")
}
const revoked = Proxy.revocable({}, {})
revoked.revoke()
const wiped = Redacted.make("x")
Redacted.wipeUnsafe(wiped)
const cycle = []
cycle.push(cycle)

const oddities = [
  undefined,
  null,
  true,
  0,
  -1,
  1.5,
  NaN,
  2 ** 53,
  1n,
  "",
  "marker",
  "\ud83d",
  "[".repeat(8000),
  Symbol("marker"),
  fail,
  [],
  [null],
  {},
  { marker: 1 },
  Object.create(null),
  new Map(),
  new Date(NaN),
  new Uint8Array([0xff]),
  new Uint16Array(3),
  cycle,
  wiped,
  revoked.proxy,
  new Proxy({}, { get: fail, has: fail, ownKeys: fail, getPrototypeOf: fail })
]

/** Success, or one typed failure that does not echo the input. */
const expectTyped = Effect.fnUntraced(function* (label, make) {
  const exit = yield* Effect.exit(Effect.scoped(Effect.suspend(make)))
  if (Exit.isSuccess(exit)) return "ok"
  const [reason] = exit.cause.reasons
  if (!Cause.isFailReason(reason)) expect.fail(`${label}: ${Cause.pretty(exit.cause)}`)
  expect(`${label}: ${reason.error._tag} ${reason.error.code}`).toMatch(
    /: (Approval|Consent|Capability)\w+ [a-z0-9_]+$/
  )
  expect(JSON.stringify(reason.error), label).not.toMatch(/marker|undefined/)
  return reason.error.code
})

describe("every parser", () => {
  const samples = {
    token: [ApprovalToken, issueText()],
    receipt: [
      ApprovalReceipt,
      Effect.flatMap(issueText(), (token) => ApprovalVerifier.consume(token, expected)).pipe(
        Effect.map(ApprovalReceipt.serialize)
      )
    ],
    "consent receipt": [ConsentReceipt, consentText()],
    request: [ApprovalRequest, Effect.map(openRefund(), ApprovalRequest.serialize)],
    vote: [
      Vote,
      Effect.flatMap(openRefund(), (request) => voteOn(request, "user-1", finance)).pipe(Effect.map(Vote.serialize))
    ]
  }

  it.effect.each(Object.keys(samples))("gives a %s or a typed failure, and reads its own output", (name) =>
    Effect.gen(function* () {
      const [{ parse, serialize }, sample] = samples[name]
      const random = seeded(name)
      const text = yield* sample
      const json = JSON.parse(text)
      const values = yield* Arbitrary.sampleEffect(Arbitrary.schema(Schema.Json), { count: 200, seed: name })
      const inputs = [
        ...range(1500).map(() => range(1 + random.below(3)).reduce((edited) => mutate(random, edited), text)),
        ...range(100).map(() => Uint8Array.from(range(random.below(40)), () => random.below(256))),
        ...values.flatMap((value) => [
          value,
          JSON.stringify(value),
          { ...json, [random.pick(Object.keys(json))]: value }
        ]),
        ...oddities,
        ...Object.keys(json).flatMap((field) => oddities.map((value) => ({ ...json, [field]: value })))
      ]
      const codes = new Set()
      for (const input of inputs) {
        const code = yield* expectTyped(name, () => parse(input))
        codes.add(code)
        if (code !== "ok") continue
        const canonical = serialize(yield* parse(input))
        expect(serialize(yield* parse(` ${canonical}`))).toBe(canonical)
      }
      expect(codes.size).toBeGreaterThan(1)
      expect(codes).toContain("ok")
    }).pipe(withServices)
  )
})

// Consent needs an HMAC key, and evidence an Ed25519 one.
const evidenceKey = Effect.runSync(ApprovalKey.ed25519(generateKeyPairSync("ed25519").privateKey))
const keys = KeyProvider.layerMap({ default: TestApprovals.key, evidence: evidenceKey })
const exporting = Effect.provide(ApprovalSigner.layer({ keyId: "evidence" }))

it.effect("every operation gives a typed failure for odd arguments and options", () =>
  Effect.gen(function* () {
    const request = yield* openRefund()
    const grantOptions = { capabilityId: "capability:a.b/c", audience: "a", issuedAt: 0, expiresAt: 9, notBefore: 0 }
    const question = { ...expected, actionClass: "refund", requesterRole: role("agent"), authorizations: [] }
    const limits = { maxLifetimeSeconds: 60, clockSkewSeconds: 0 }
    const build = (layer) => (options) => Layer.build(layer(options))
    const [id, by] = [request.id, person("a")]
    const other = (yield* openRefund()).id
    const reviewer = { id: "a", name: "a", roles: [finance], tenant: undefined }
    const reviewUrl = "https://example.org"
    const calls = {
      digest: [Action.digest, {}],
      define: [
        (name, schema, options, input) => Action.define(name, schema, options).digest(input),
        "a",
        Refund.schema,
        {},
        refund
      ],
      hmac: [ApprovalKey.hmac, TestApprovals.key, { roles: [] }],
      ed25519: [ApprovalKey.ed25519, "", { roles: [] }],
      layerKey: [build(KeyProvider.layerKey), TestApprovals.key],
      layerMap: [
        (keys) =>
          Effect.provide(
            KeyProvider.KeyProvider.use(({ get }) => get("a")),
            KeyProvider.layerMap(keys)
          ),
        { a: 1 }
      ],
      layerConfig: [build(KeyProvider.layerConfig), { a: 1 }],
      layerMemory: [build(NonceStore.layerMemory), { capacity: 1 }],
      // With `create` off and no server named, these open nothing.
      sqlite: [build(SqliteDatabase.layer), { path: 1, lockTimeout: "1 second", create: false }],
      postgres: [build(PostgresDatabase.layer), { url: 1, schema: "a", maxConnections: 1 }],
      setupSql: [PostgresDatabase.setupSql, { schema: "a" }],
      signer: [build(ApprovalSigner.layer), { keyId: "a", ...limits }],
      verifier: [build(ApprovalVerifier.layer), { allowV1: true, legacyKeyId: "a", ...limits }],
      evaluator: [build(QuorumEvaluator.layer), [refundPolicy]],
      issuer: [build(ConsentIssuer.layer), { keyId: "a" }],
      consentVerifier: [build(ConsentVerifier.layer), { clockSkewSeconds: 0 }],
      consentPolicy: [build(ConsentPolicy.layer), { client: "a", tools: {}, scope: "a", audit: () => Effect.void }],
      claim: [NonceStore.claim, digest(1), { expiresAt: 9, now: 0 }],
      parse: [ApprovalToken.parse, yield* issueText(), { allowV1: true }],
      issue: [ApprovalSigner.issue, { ...expected, expiresIn: "1 minute", issuedAt: 0, nonce: undefined }],
      consume: [ApprovalVerifier.consume, yield* issueText(), expected],
      guard: [
        (action, options, input, token) => ApprovalVerifier.guard(action, options, () => Effect.void)(input, token),
        Refund,
        { reviewerRole: finance, interruptible: false },
        refund,
        ""
      ],
      policy: [QuorumPolicy.make, { ...refundPolicy, distinctRoles: true, excludedRequesterRoles: [] }],
      evaluate: [QuorumEvaluator.evaluate, { ...question, replayedReceiptDigests: [] }],
      collect: [QuorumStore.collect, { ...question, progressDigest: digest(1) }],
      grant: [CapabilityGrant.make, grantOptions],
      check: [
        CapabilityValidity.check,
        yield* CapabilityGrant.make(grantOptions),
        { expectedAudience: "a", now: 0, maxLifetimeSeconds: 1 }
      ],
      argumentDigest: [ConsentReceipt.argumentDigest, {}],
      consent: [ConsentIssuer.issue, { ...call, expiresIn: "1 minute", decision: "allow" }],
      verify: [ConsentVerifier.verify, yield* consentText(), call],
      isConsumed: [ConsentVerifier.isConsumed, "a"],
      authorize: [ConsentPolicy.authorize, { tool: "a", arguments: {}, receipt: yield* consentText() }],
      pseudonym: [Principal.pseudonym, TestApprovals.key, "a"],
      vote: [Vote.approve, Refund, refund, request, { reviewer: by, reviewerRole: finance }],
      open: [
        ApprovalLedger.open,
        Refund,
        refund,
        { requester: by, requesterRole: finance, expiresIn: "1 day", key: "k" }
      ],
      submit: [ApprovalLedger.submit, ""],
      execute: [ApprovalLedger.execute, Refund, refund, id, () => Effect.void],
      resolve: [ApprovalLedger.resolve, id, { outcome: "failed", by }],
      cancel: [ApprovalLedger.cancel, id, { by }],
      status: [ApprovalLedger.status, id],
      history: [ApprovalLedger.history, id],
      awaitDecision: [ApprovalLedger.awaitDecision, id],
      list: [ApprovalLedger.list, { state: "pending", actionClass: "refund", cursor: "1", limit: 1, tenant: "a" }],
      ledger: [
        build(ApprovalLedger.layer),
        {
          keepFor: "1 day",
          unknownAfter: "1 day",
          retryFor: "1 day",
          reviewUrl,
          formerSecrets: [],
          secret: TestApprovals.key
        }
      ],
      approvals: [build(Approvals.layer), { secret: TestApprovals.key, policies: [refundPolicy], actions: [Refund] }],
      groups: [QuorumPolicy.make, { actionClass: "a", groups: [{ roles: [finance] }], delay: "1 day" }],
      group: [(group) => QuorumPolicy.make({ actionClass: "a", groups: [group] }), { roles: [finance], count: 1 }],
      review: [build(Review.layer), { actions: [Refund] }],
      worker: [build(ApprovalWorker.layer), { tools: [], concurrency: 1, onEvent: undefined }],
      openFor: [
        ApprovalLedger.open,
        Refund,
        refund,
        { requester: { id: "a" }, onBehalfOf: { id: "b" }, tenant: "a", context: {}, again: true, expiresIn: "1 day" }
      ],
      executeWith: [
        ApprovalLedger.execute,
        Refund,
        refund,
        id,
        () => Effect.void,
        { didNothing: undefined, interruptible: true, result: undefined }
      ],
      details: [ApprovalLedger.details, id],
      erase: [ApprovalLedger.erase, id, { by }],
      revoke: [ApprovalLedger.revoke, { id: "gone", name: "a" }, { by, tenant: "a" }],
      reinstate: [ApprovalLedger.reinstate, by, { by, tenant: "a" }],
      inbox: [ApprovalLedger.inbox, { reviewer: by, roles: [finance], tenant: "a", cursor: "1-1", limit: 1 }],
      reviewInbox: [Review.inbox, reviewer, { limit: 1 }],
      recent: [Review.recent, reviewer, { cursor: "1" }],
      get: [Review.get, other, reviewer],
      approve: [Review.approve, other, reviewer, { reason: "a" }],
      edit: [Review.edit, other, reviewer, { cents: 1 }, { reason: "a" }],
      deny: [Review.deny, other, reviewer, { reason: "a" }],
      evidence: [(...args) => exporting(Evidence.make(...args)), id, { includeInput: true }],
      verifyEvidence: [
        Evidence.verify,
        { ...(yield* exporting(Evidence.make(id))) },
        yield* exporting(Evidence.publicKeys)
      ],
      toPublicKeys: [Evidence.toPublicKeys, { a: 1 }],
      decode: [Refund.decode, refund],
      parseArguments: [Refund.parse, refund]
    }

    for (const [name, [operation, ...good]] of Object.entries(calls)) {
      for (const [position, argument] of good.entries()) {
        const fields = argument?.constructor === Object && argument !== Refund ? Object.keys(argument) : []
        for (const [index, odd] of oddities.entries()) {
          yield* expectTyped(`${name}(${position}) oddity ${index}`, () => operation(...good.with(position, odd)))
          for (const field of fields) {
            yield* expectTyped(`${name} ${field} oddity ${index}`, () =>
              operation(...good.with(position, { ...argument, [field]: odd }))
            )
          }
        }
      }
    }
  }).pipe(Effect.provide(TestApprovals.layer({ policies: [refundPolicy], actions: [Refund], keys })))
)
