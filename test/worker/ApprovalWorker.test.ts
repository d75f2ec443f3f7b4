import { expect } from "@effect/vitest"
import { Deferred, Effect, Exit, Fiber, Layer, Schema, Scope } from "effect"
import { Action, ApprovalLedger, ApprovalWorker } from "effect-approvals"
import { ApprovalTool } from "effect-approvals/ai"
import { TestClock } from "effect/testing"
import { rawSql, testOnEachEngine } from "../support/engines.ts"
import { outcomeOf, range } from "../support/fixtures.ts"
import * as Shop from "../support/workflow.ts"
import { approved, ask, events, pause, reaches, state, toolFor, until, workflowAt } from "../support/workflow.ts"
import { z } from "zod"

/** Gives an Effect that stops it. */
const startWorker = Effect.fnUntraced(function* (tools, options) {
  const scope = yield* Scope.fork(yield* Effect.scope)
  yield* Layer.buildWithScope(ApprovalWorker.layer({ tools, ...options }), scope)
  return Scope.close(scope, Exit.void)
})

const recording =
  (seen) =>
  ({ event, id }) =>
    Effect.sync(() => seen.push([id, event.event]))
const of = (seen, id) => seen.filter(([one]) => one === id).map(([, event]) => event)

testOnEachEngine("a worker", workflowAt, (test) => {
  test("runs what is approved in another process, from its sealed input, and delivers every event in order", function* (place) {
    const [seen, calls] = [[], []]
    const id = yield* ask({}, { tenant: "acme", context: { conversation: "c-1" } })
    yield* startWorker([toolFor((...call) => Effect.sync(() => ({ number: calls.push(call) })))], {
      onEvent: recording(seen)
    })
    yield* Effect.provide(Shop.approveBoth(id, "acme"), workflowAt(place))
    yield* until(() => seen.length === 6)
    const { result, status } = yield* ApprovalLedger.details(id)
    expect([calls, result]).toEqual([
      [
        [
          Shop.payout,
          {
            idempotencyKey: status.idempotencyKey,
            requestId: status.request.id,
            tenant: "acme",
            context: { conversation: "c-1" }
          }
        ]
      ],
      { number: 1 }
    ])
    expect(of(seen, id)).toEqual([
      "opened",
      "approval_recorded",
      "approval_recorded",
      "approved",
      "executing",
      "succeeded"
    ])
  })

  test(
    "notices an expiry, a delay that is over and a run that went silent, with nobody asking",
    function* () {
      const seen = []
      const [expiring, delayed] = [yield* ask({}, { expiresIn: "1 minute" }), yield* ask({ cents: 1 })]
      const hanging = yield* Deferred.make()
      yield* startWorker([toolFor(() => Deferred.await(hanging))], { onEvent: recording(seen) })
      yield* pause(250)
      expect(of(seen, delayed)).toEqual(["opened", "scheduled"])
      yield* TestClock.adjust("1 hour")
      yield* until(() => of(seen, expiring).includes("expired") && of(seen, delayed).includes("executing"))
      yield* TestClock.adjust("15 minutes")
      yield* until(() => of(seen, delayed).includes("unknown"))
      yield* Deferred.succeed(hanging, "done")
      yield* until(() => of(seen, delayed).includes("succeeded"))
    },
    { policies: Shop.withPolicy({ actionClass: "tiny", withoutApproval: true, delay: "1 hour" }) }
  )

  test("is held up by neither a slow handler nor an event that keeps failing, and prune spares that event", function* (place) {
    const [seen, release] = [[], yield* Deferred.make()]
    const [slow, poisoned] = [yield* approved({ order: "slow" }), yield* approved()]
    let isPoisoned = true
    const onEvent = (notice) =>
      isPoisoned && notice.id === poisoned && notice.event.event === "approved"
        ? Effect.die("bug")
        : recording(seen)(notice)
    yield* startWorker([toolFor(({ order }) => (order === "slow" ? Deferred.await(release) : Effect.void))], {
      onEvent,
      concurrency: 2
    })
    const others = yield* Effect.replicateEffect(approved(), 3)
    yield* until(() => others.every((id) => of(seen, id).includes("succeeded")))
    expect([yield* state(slow), of(seen, poisoned)]).toEqual([
      "executing",
      ["opened", "approval_recorded", "approval_recorded"]
    ])
    yield* Deferred.succeed(release, "done")
    yield* until(
      Effect.map(
        rawSql(place, "SELECT 1 FROM approval_outbox"),
        (ids) => ids.length === 1 && of(seen, slow).includes("succeeded")
      )
    )
    yield* TestClock.adjust("2 days")
    expect(yield* ApprovalLedger.prune).toBe(4)
    isPoisoned = false
    yield* until(() => of(seen, poisoned).length === 6)
    expect(of(seen, poisoned)).toEqual(yield* events(poisoned))
  })

  test("charges once, and ends succeeded, when the bank charges and then times out", function* () {
    const charges = new Set()
    let calls = 0
    const bank = (_, { idempotencyKey }) =>
      Effect.suspend(
        () => (charges.add(idempotencyKey), ++calls === 1 ? Effect.fail("timeout") : Effect.succeed("paid"))
      )
    for (const _ of range(3)) yield* startWorker([toolFor(bank, { idempotent: true })])
    const id = yield* approved()
    yield* reaches(id, "unknown")
    yield* Effect.andThen(TestClock.adjust("999 millis"), pause(250))
    expect(calls).toBe(1)
    yield* TestClock.adjust("1 millis")
    yield* reaches(id, "succeeded")
    expect([charges.size, calls]).toEqual([1, 2])
  })

  test("repeats at most five times, never calls a repeat a failure, and stops at resolve or after 12 hours", function* () {
    const calls = new Map()
    const bank = ({ order }) =>
      Effect.suspend(() =>
        Effect.fail(calls.set(order, (calls.get(order) ?? 0) + 1).get(order) === 1 ? "timeout" : "declined")
      )
    const tool = toolFor(bank, { idempotent: true, didNothing: (error) => error === "declined" })
    const stop = yield* startWorker([tool])
    const [stubborn, resolved] = [yield* approved({ order: "stubborn" }), yield* approved({ order: "resolved" })]
    yield* reaches(resolved, "unknown")
    yield* ApprovalLedger.resolve(resolved, { outcome: "failed", by: Shop.operator })
    for (const count of [1, 2, 3, 4, 5, 6]) {
      yield* Effect.andThen(
        until(() => calls.get("stubborn") === count),
        reaches(stubborn, "unknown")
      )
      yield* TestClock.adjust("10 minutes")
    }
    yield* Effect.tap(approved({ order: "old" }), (id) => reaches(id, "unknown"))
    yield* Effect.all([stop, TestClock.adjust("12 hours"), startWorker([tool]), pause(300)])
    expect(Object.fromEntries(calls)).toEqual({ stubborn: 6, resolved: 1, old: 1 })
  })

  test("repeats nothing that is not idempotent, or whose start was forged in the database", function* (place) {
    const [timedOut, forged] = [
      yield* Effect.tap(approved(), (id) => Effect.flip(Shop.pay(id, Effect.fail("timeout")))),
      yield* ask()
    ]
    const key = `(SELECT key_digest FROM approval_ledger WHERE id = '${forged}')`
    for (const statement of [
      ...["executing", "unknown"].map(
        (event, at) =>
          `INSERT INTO approval_events (key_digest, seq, request_id, body) VALUES (${key}, ${at + 1}, '${forged}', '{"event":"${event}","at":0}')`
      ),
      `UPDATE approval_keys SET version = 3 WHERE digest = ${key}`,
      `UPDATE approval_ledger SET bucket = 'unknown', ready_at = 0 WHERE id = '${forged}'`
    ])
      yield* rawSql(place, statement)
    yield* TestClock.adjust("1 minute")
    yield* Effect.flatMap(startWorker([toolFor(() => Effect.void)]), (stop) => Effect.andThen(pause(250), stop))
    expect(yield* state(timedOut)).toBe("unknown")
    yield* startWorker([toolFor(() => Effect.void, { idempotent: true })])
    yield* Effect.andThen(reaches(timedOut, "succeeded"), pause(100))
    expect(yield* events(forged)).toEqual(["opened", "executing", "unknown"])
  })

  test("runs nothing that today's schema reads differently, says so once, and a later deploy can run it", function* () {
    const id = yield* approved()
    const Changed = Action.define(
      "payout",
      z.object({ order: z.string(), cents: z.int().transform((cents) => cents * 100) }),
      { actionClass: "large" }
    )
    const changed = ApprovalTool.make(Changed, { request: () => ({}) }, () => Effect.die("ran"))
    const stops = yield* Effect.replicateEffect(startWorker([changed]), 2)
    yield* Effect.andThen(until(Effect.map(events(id), (all) => all.includes("blocked"))), Effect.all(stops))
    expect((yield* ApprovalLedger.history(id)).slice(4)).toEqual([
      { event: "blocked", at: 0, cause: "action_mismatch" }
    ])
    expect(yield* ApprovalLedger.status(id)).toMatchObject({ state: "approved", blocked: "action_mismatch" })
    yield* startWorker([toolFor(() => Effect.void)])
    yield* reaches(id, "succeeded")
  })

  test("drains when it stops", function* () {
    const [seen, release] = [[], yield* Deferred.make()]
    const stop = yield* startWorker([toolFor(() => Deferred.await(release))], { onEvent: recording(seen) })
    const id = yield* Effect.tap(approved(), (one) => reaches(one, "executing"))
    const stopping = yield* Effect.forkChild(stop)
    const late = yield* Effect.andThen(pause(20), approved())
    expect(stopping.pollUnsafe()).toBeUndefined()
    yield* Effect.andThen(Deferred.succeed(release, "done"), Fiber.join(stopping))
    expect([of(seen, id).at(-1), yield* state(late)]).toEqual(["succeeded", "approved"])
  })

  test("outlasts a database that is out for a while", function* (place) {
    yield* startWorker([toolFor(() => Effect.void)])
    yield* Effect.all([
      rawSql(place, "ALTER TABLE approval_ledger RENAME TO away"),
      pause(250),
      rawSql(place, "ALTER TABLE away RENAME TO approval_ledger")
    ])
    yield* reaches(yield* approved(), "succeeded")
  })

  test("fails at start-up on a tool without a policy, a bad option, or a repeated name", function* () {
    const Unknown = ApprovalTool.make(
      Action.define("send_email", Schema.String),
      { request: () => ({}) },
      () => Effect.void
    )
    const tools = [
      [Unknown],
      [toolFor(() => Effect.void, { idempotant: true })],
      [toolFor(async () => 1)],
      range(2).map(() => toolFor(() => Effect.void))
    ]
    expect(yield* Effect.forEach(tools, (some) => outcomeOf(startWorker(some)))).toEqual([
      "unknown_action_class",
      "invalid_options",
      "invalid_options",
      "duplicate_action"
    ])
  })
})
