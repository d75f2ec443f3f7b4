import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { Action, ApprovalLedger, NonceSource, QuorumPolicy } from "effect-approvals"
import { TestClock } from "effect/testing"
import { setTimeout } from "node:timers/promises"
import { onEachEngine, rawSql } from "../support/engines.ts"
import {
  approvedRefund,
  approveFully,
  digest,
  executeRefund,
  finance,
  openRefund,
  outcomeOf,
  person,
  range,
  Refund,
  refund,
  refundPolicy,
  servicesAt,
  submitVote
} from "../support/fixtures.ts"

const idsOf = (options) =>
  Effect.map(ApprovalLedger.list(options), ({ items }) => items.map(({ request }) => request.id))
const openAs = (action, input, options) =>
  ApprovalLedger.open(action, input, { requester: person("agent"), expiresIn: "1 day", ...options })
const Tiered = Action.define("refund", Refund.schema, {
  actionClass: ({ cents }) => (cents > 10_000 ? "large" : "refund")
})

onEachEngine("the ledger", (newPlace) => {
  const test = (name, body) =>
    it.effect(name, () => {
      const place = newPlace()
      const policies = [refundPolicy, { ...refundPolicy, actionClass: "large" }]
      return Effect.provide(
        Effect.gen(() => body(place)),
        servicesAt(place, { policies })
      )
    })

  test("opens a request pinned to its class's policy", function* () {
    yield* TestClock.setTime(5000)
    expect(yield* openRefund({ expiresIn: "90500 millis" })).toStrictEqual({
      id: expect.stringMatching(/^request_[0-9a-f]{32}$/),
      actionClass: "refund",
      actionDigest: yield* Refund.digest(refund),
      policyDigest: (yield* QuorumPolicy.make(refundPolicy)).digest,
      requester: person("agent"),
      expiresAt: 95
    })
    expect((yield* openAs(Tiered, { ...refund, cents: 10_001 })).actionClass).toBe("large")
  })

  test("refuses bad arguments", function* () {
    const { id } = yield* openRefund()
    const calls = [
      [openRefund({ requester: "agent" }), "invalid_pseudonym", "requester"],
      [openRefund({ requesterRole: "agent" }), "invalid_reviewer_role", "requester_role"],
      [openRefund({ expiresIn: 3600 }), "invalid_duration", "expires_in"],
      [openRefund({ expiresIn: "999 millis" }), "invalid_expiry", "expires_in"],
      [openRefund({ key: "" }), "invalid_identifier", "key"],
      [openAs(Action.define("2fa", Refund.schema), refund), "invalid_action_class", "action_class"],
      [openAs(Action.define("other", Refund.schema), refund), "unknown_action_class", "action_class"],
      [ApprovalLedger.status("' OR 1=1 --"), "invalid_request_id", "id"],
      [executeRefund({ id: 1 }), "invalid_request_id", "id"],
      [ApprovalLedger.history(`request_${"0".repeat(32)}`), "unknown_request", undefined],
      [ApprovalLedger.cancel(id, { by: "me" }), "invalid_pseudonym", "by"],
      [ApprovalLedger.cancel(id, person("agent")), "invalid_options", undefined],
      [ApprovalLedger.resolve(id, { outcome: "approved", by: person("a") }), "invalid_outcome", "outcome"],
      [ApprovalLedger.resolve(id, { outcome: "failed" }), "invalid_pseudonym", "by"],
      [ApprovalLedger.list({ state: "open" }), "invalid_state", "state"],
      [ApprovalLedger.list({ actionClass: "'" }), "invalid_action_class", "action_class"],
      [ApprovalLedger.list({ cursor: "1; --" }), "invalid_cursor", "cursor"],
      [ApprovalLedger.list({ limit: 0 }), "invalid_limit", "limit"]
    ]
    for (const [call, ...expected] of calls) {
      const { code, field } = yield* Effect.flip(call)
      expect([code, field]).toEqual(expected)
    }
    expect(yield* idsOf({ state: "pending" })).toEqual([id])
  })

  test("gives a retried open the same request in any state, and refuses its key for anything else", function* () {
    const key = "refund/A-1009'; --"
    const opened = yield* Effect.forEach(range(8), () => openRefund({ key }), { concurrency: 8 })
    expect(new Set(opened.map(({ id }) => id)).size).toBe(1)
    const { idempotencyKey } = yield* approveFully(opened[0])
    expect(idempotencyKey).toBe(digest(`effect-approvals.idempotency.v1\0${JSON.stringify({ key })}`))
    yield* executeRefund(opened[0])
    expect(yield* openRefund({ key, expiresIn: "1 hour" })).toEqual(opened[0])

    const others = [
      openAs(Refund, { ...refund, cents: 1 }, { key }),
      openRefund({ key, requester: person("b") }),
      openRefund({ key, requesterRole: finance })
    ]
    for (const other of others) expect(yield* outcomeOf(other)).toBe("request_key_conflict")
  })

  test("never hands an old request to an open without a key, even if ids repeat", function* () {
    const stuck = openRefund().pipe(
      Effect.provide(ApprovalLedger.layer()),
      Effect.provideService(NonceSource.NonceSource, { next: () => "0".repeat(32) })
    )
    expect([yield* outcomeOf(stuck), yield* outcomeOf(stuck)]).toEqual(["ok", "request_key_conflict"])
  })

  test("cancels until execution starts, and only once", function* () {
    const request = yield* approvedRefund()
    for (const _ of range(2))
      expect((yield* ApprovalLedger.cancel(request.id, { by: person("agent") })).state).toBe("cancelled")
    expect((yield* submitVote(request, "user-3", finance, "deny")).state).toBe("cancelled")
    expect(yield* outcomeOf(executeRefund(request))).toBe("wrong_state cancelled")
    expect((yield* ApprovalLedger.history(request.id)).slice(-2)).toEqual([
      { event: "approved", at: 0 },
      { event: "cancelled", at: 0, by: person("agent") }
    ])
  })

  test("waits for a decision made through another connection, for an expiry, or until interrupted", function* (place) {
    const [decided, ignored] = [yield* openRefund(), yield* openRefund()]
    const [first, second, third] = yield* Effect.forEach([decided, ignored, ignored], ({ id }) =>
      Effect.forkChild(ApprovalLedger.awaitDecision(id))
    )
    yield* Effect.promise(() => setTimeout(30))
    yield* Effect.provide(approveFully(decided), servicesAt(place))
    expect((yield* Fiber.join(first)).state).toBe("approved")
    expect(second.pollUnsafe()).toBeUndefined()
    yield* Fiber.interrupt(third)
    yield* TestClock.adjust("1 day")
    expect((yield* Fiber.join(second)).state).toBe("expired")
  })

  test("lists by state and class, oldest first, in pages", function* () {
    const ids = (yield* Effect.forEach(range(52), (index) => openAs(Tiered, { ...refund, cents: index * 1000 }))).map(
      ({ id }) => id
    )
    yield* ApprovalLedger.cancel(ids[1])
    expect(yield* idsOf()).toEqual(ids.slice(0, 50))
    expect(yield* idsOf({ state: "cancelled" })).toEqual([ids[1]])
    expect(yield* idsOf({ actionClass: "large" })).toEqual(ids.slice(11))

    const inbox = { state: "pending", actionClass: "refund", limit: 5 }
    const first = yield* ApprovalLedger.list(inbox)
    expect(first.items[0]).toEqual(yield* ApprovalLedger.status(ids[0]))
    expect(yield* idsOf({ ...inbox, cursor: first.cursor })).toEqual(ids.slice(6, 11))
    expect((yield* ApprovalLedger.list({ ...inbox, cursor: first.cursor })).cursor).toBeUndefined()
  })

  test("prunes only finished requests past their expiry, and never lets their keys open again", function* (place) {
    const ran = yield* Effect.tap(approvedRefund({ key: "ran" }), (request) => executeRefund(request))
    yield* Effect.tap(approvedRefund(), (request) =>
      Effect.ignore(
        ApprovalLedger.execute(Refund, refund, request.id, () => Effect.fail("no"), { didNothing: () => true })
      )
    )
    yield* Effect.tap(openRefund(), (request) => submitVote(request, "user-1", finance, "deny"))
    yield* Effect.tap(openRefund(), ({ id }) => ApprovalLedger.cancel(id))
    yield* Effect.replicateEffect(openRefund(), 101)
    const stuck = yield* Effect.tap(approvedRefund(), (request) =>
      Effect.exit(executeRefund(request, Effect.die("bug")))
    )
    const recent = yield* Effect.tap(openRefund({ expiresIn: "2 days" }), ({ id }) => ApprovalLedger.cancel(id))
    expect(yield* ApprovalLedger.prune).toBe(0)

    yield* TestClock.adjust("1 day")
    expect(yield* ApprovalLedger.prune).toBe(105)
    expect(yield* outcomeOf(openRefund({ key: "ran" }))).toBe("request_pruned succeeded")
    expect(yield* outcomeOf(executeRefund(ran))).toBe("unknown_request")
    expect(yield* idsOf()).toEqual([stuck.id, recent.id])
    expect(yield* rawSql(place, "SELECT * FROM approval_keys")).toHaveLength(3)
  })

  test("lets a damaged request fail alone, in a page, a batch and a prune", function* (place) {
    const [damaged, sound] = [yield* openRefund(), yield* openRefund()]
    yield* rawSql(place, `UPDATE approval_events SET body = 'damaged' WHERE request_id = '${damaged.id}'`)
    for (const page of [ApprovalLedger.list(), ApprovalLedger.inbox({ reviewer: person("a"), roles: [finance] })]) {
      expect(yield* page).toMatchObject({ items: [{ request: sound }], damaged: [damaged.id] })
    }
    const together = Effect.forEach([damaged, sound], ({ id }) => outcomeOf(ApprovalLedger.cancel(id)), {
      concurrency: 2
    })
    expect(yield* together).toEqual(["store_unavailable Corrupt", "ok"])
    yield* TestClock.adjust("1 day")
    expect([yield* idsOf({ state: "pending" }), yield* ApprovalLedger.prune]).toEqual([[], 2])
  })

  test("lets an open whose key row is lost fail alone, and never reopens that key", function* (place) {
    yield* openRefund({ key: "lost" })
    yield* rawSql(place, "DELETE FROM approval_keys")
    const together = Effect.forEach(["lost", "new"], (key) => outcomeOf(openRefund({ key })), { concurrency: 2 })
    expect(yield* together).toEqual(["store_unavailable Corrupt", "ok"])
  })
})
