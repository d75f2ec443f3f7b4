import { expect, it } from "@effect/vitest"
import { Config, Effect, HashSet, Layer } from "effect"
import {
  ApprovalKey,
  ApprovalLedger,
  ApprovalRequest,
  ApprovalToken,
  ApprovalVerifier,
  ConsentReceipt,
  ConsentVerifier,
  KeyProvider,
  NonceStore,
  QuorumStore
} from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { randomBytes } from "node:crypto"
import { Database } from "../../src/database/Database.ts"
import { rawSql, sqlitePlace } from "../support/engines.ts"
import {
  approvedRefund,
  authorize,
  call,
  codeOf,
  collect,
  consentText,
  digest,
  executeRefund,
  expected,
  issueText,
  openRefund,
  outcomeOf,
  person,
  refundPolicy,
  servicesAt
} from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"
import { limits } from "./limits.ts"
import { observe } from "./observe.ts"

const inMemory = (options) => Effect.provide(TestApprovals.layer({ policies: [refundPolicy], ...options }))

it.effect("a key whose bytes are overwritten in a live map stops working", () => {
  const bytes = randomBytes(32)
  return Effect.gen(function* () {
    const token = yield* issueText()
    bytes.set(randomBytes(32))
    expect(yield* codeOf(ApprovalVerifier.consume(token, expected))).toBe("invalid_signature")
  }).pipe(inMemory({ keys: KeyProvider.layerMap({ default: bytes }) }))
})

it.effect("Effect's equality tells credentials, authorizations and keys apart", () =>
  Effect.gen(function* () {
    const countDistinct = (make) =>
      Effect.map(Effect.replicateEffect(make, 2), (two) => HashSet.size(HashSet.fromIterable(two)))
    const different = [
      Effect.flatMap(issueText(), ApprovalToken.parse),
      Effect.flatMap(consentText(), ConsentReceipt.parse),
      authorize(expected.reviewerRole),
      Effect.suspend(() => ApprovalKey.hmac(randomBytes(32)))
    ]
    expect(yield* Effect.forEach(different, countDistinct)).toEqual([2, 2, 2, 2])
    expect(yield* countDistinct(ApprovalToken.parse(yield* issueText()))).toBe(1)
  }).pipe(inMemory())
)

it.effect("a Config may give a key that is already made", () =>
  Effect.gen(function* () {
    const keys = KeyProvider.layerConfig(Config.succeed(yield* ApprovalKey.hmac(TestApprovals.key, { roles: [] })))
    expect(yield* inMemory({ keys })(codeOf(issueText()))).toBe("key_role_not_allowed")
  })
)

it.effect("a consent call needs every name, when issuing and when verifying", () =>
  Effect.gen(function* () {
    expect(yield* codeOf(consentText({ client: undefined }))).toBe("invalid_identifier")
    expect(yield* codeOf(ConsentVerifier.verify(yield* consentText(), { ...call, client: undefined }))).toBe(
      "invalid_receipt"
    )
    expect(yield* codeOf(consentText({ issuedAt: 2 ** 53, expiresAt: 2 ** 53 + 2 }))).toBe("invalid_timestamp")
  }).pipe(inMemory())
)

it.effect("consumedReceiptIds forgets expired ids by itself", () =>
  Effect.gen(function* () {
    yield* ConsentVerifier.verify(yield* consentText(), call)
    yield* setSeconds(300)
    expect(yield* ConsentVerifier.consumedReceiptIds).toEqual([])
  }).pipe(inMemory())
)

it.effect("a store's own defect has the reason Unknown", () =>
  Effect.map(outcomeOf(NonceStore.claim(digest(1), { expiresAt: 9, now: 0 })), (outcome) =>
    expect(outcome).toBe("nonce_store_unavailable Unknown")
  ).pipe(Effect.provide(Layer.succeed(NonceStore.NonceStore, { claim: () => Effect.die("bug") })))
)

it.effect("a batch purges by its slowest caller's clock", () =>
  Effect.gen(function* () {
    const claim = (name, expiresAt, now) => NonceStore.claim(digest(name), { expiresAt, now })
    yield* claim("a", 10, 0)
    expect(yield* Effect.all([claim("b", 10, 9), claim("c", 99, 50)], { concurrency: 2 })).toEqual([true, true])
  }).pipe(Effect.provide(servicesAt(sqlitePlace())))
)

it.effect("a collect within the clock tolerance passes, and one beyond it does not", () =>
  Effect.gen(function* () {
    const tolerant = { ...(yield* Database), clockToleranceSeconds: 5 }
    const at = (seconds) => Effect.andThen(setSeconds(seconds), codeOf(collect("slot")))
    const codes = Effect.provide(Effect.forEach([100, 95, 94], at), QuorumStore.layerDatabase)
    expect(yield* Effect.provideService(codes, Database, tolerant)).toEqual(["ok", "ok", "clock_rollback"])
  }).pipe(inMemory())
)

it.effect.each(["roles in a policy", "authorizations in a call", "approvals in a slot"])(
  "the limit on %s is exact",
  (name) =>
    Effect.gen(function* () {
      const [limit, code, attempt] = limits[name]
      expect([yield* codeOf(attempt(limit)), yield* codeOf(attempt(limit + 1))]).toEqual(["ok", code])
    }).pipe(inMemory())
)

it.effect("a request has its schema version", () =>
  Effect.map(inMemory()(openRefund()), (request) =>
    expect(JSON.parse(ApprovalRequest.serialize(request)).schema_version).toBe("effect-approvals.request.v1")
  )
)

it.effect("a handler's defect records no outcome, and a late failure is kept in the history", () =>
  Effect.gen(function* () {
    const [crashed, late] = [yield* approvedRefund(), yield* approvedRefund()]
    const { spans } = yield* observe(Effect.exit(executeRefund(crashed, Effect.die("bug"))))
    expect(spans.map(({ name }) => name)).toEqual(["ApprovalLedger.execute"])

    const settled = ApprovalLedger.resolve(late.id, { outcome: "succeeded", by: person("operator") })
    yield* Effect.flip(executeRefund(late, Effect.andThen(settled, Effect.fail("timeout"))))
    expect((yield* ApprovalLedger.history(late.id)).at(-1).event).toBe("late_failed")
  }).pipe(inMemory())
)

it.effect.each([
  [`'"opened"', '"forged"'`],
  [`'"isVoid":false', '"isVoid":0'`],
  [`'"since":0', '"since":"0"'`],
  [`'"digest":"sha256:', '"digest":"md5:'`]
])("a stored request is refused after the edit %s", ([edit]) => {
  const place = sqlitePlace()
  return Effect.gen(function* () {
    const request = yield* approvedRefund()
    yield* rawSql(place, `UPDATE approval_requests SET details = REPLACE(details, ${edit})`)
    expect(yield* outcomeOf(executeRefund(request))).toBe("store_unavailable Corrupt")
  }).pipe(Effect.provide(servicesAt(place)))
})
