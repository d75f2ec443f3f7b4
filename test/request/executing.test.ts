import { expect, it } from "@effect/vitest"
import { Cause, Deferred, Effect, Exit, Fiber, Layer, Logger, Schema, SchemaTransformation } from "effect"
import { Action, ApprovalLedger, QuorumEvaluator, Vote } from "effect-approvals"
import { TestClock } from "effect/testing"
import { onEachEngine, rawSql } from "../support/engines.ts"
import {
  approvedRefund,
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
  stateOf,
  submitVote,
  support
} from "../support/fixtures.ts"

const resolve = (request, outcome) => ApprovalLedger.resolve(request.id, { outcome, by: person("operator") })
const lastEvents = (request, count) => Effect.map(ApprovalLedger.history(request.id), (events) => events.slice(-count))

const approveAs = Effect.fnUntraced(function* (action, input, shown) {
  const request = yield* ApprovalLedger.open(action, input, { requester: person("agent"), expiresIn: "1 day" })
  for (const reviewerRole of [finance, support]) {
    yield* ApprovalLedger.submit(
      yield* Vote.approve(action, shown, request, { reviewer: person(reviewerRole), reviewerRole })
    )
  }
  return request
})

onEachEngine("execute", (newPlace) => {
  const test = (name, body, options) =>
    it.effect(name, () => {
      const place = newPlace()
      return Effect.provide(
        Effect.gen(() => body(place)),
        servicesAt(place, options)
      )
    })

  it.effect("runs after a restart, once, on the approved input, with the idempotency key", () =>
    Effect.gen(function* () {
      const restarted = Effect.provide(servicesAt(newPlace()))
      const request = yield* restarted(approvedRefund())
      const { idempotencyKey } = yield* restarted(ApprovalLedger.status(request.id))
      const execute = ApprovalLedger.execute(Refund, refund, request.id, (...args) => Effect.succeed(args))
      expect(yield* restarted(execute)).toEqual([refund, { idempotencyKey }])
      expect(yield* restarted(outcomeOf(execute))).toBe("wrong_state succeeded")
    })
  )

  test("lets one of many callers win", function* () {
    const request = yield* approvedRefund()
    const outcomes = yield* Effect.forEach(range(20), () => outcomeOf(executeRefund(request)), { concurrency: 20 })
    expect(outcomes.filter((outcome) => !/^wrong_state (executing|succeeded)$/.test(outcome))).toEqual(["ok"])
  })

  test(
    "refuses a changed input, action, policy or class, or a missing handler, and changes nothing",
    function* () {
      const request = yield* approvedRefund()
      const attempt = (action, input) =>
        outcomeOf(ApprovalLedger.execute(action, input, request.id, () => Effect.die("ran")))
      const stricter = Layer.provide(
        ApprovalLedger.layer(),
        QuorumEvaluator.layer([{ ...refundPolicy, distinctRoles: false }])
      )
      expect([
        yield* attempt(Refund, { ...refund, cents: 5001 }),
        yield* attempt(Action.define("payout", Refund.schema, { actionClass: "refund" }), refund),
        yield* Effect.provide(attempt(Refund, refund), stricter),
        yield* attempt(Action.define("refund", Refund.schema, { actionClass: "large" }), refund),
        yield* attempt(Action.define("refund", Refund.schema, { actionClass: "unknown" }), refund),
        yield* outcomeOf(ApprovalLedger.execute(Refund, refund, request.id))
      ]).toEqual([
        "action_mismatch",
        "action_mismatch",
        "policy_changed",
        "policy_changed",
        "policy_changed",
        "invalid_options"
      ])
      expect(yield* outcomeOf(executeRefund(request))).toBe("ok")
    },
    { policies: [refundPolicy, { ...refundPolicy, actionClass: "large" }] }
  )

  test("gives every party the same digest when the schema transforms its input", function* () {
    const schema = Schema.Struct({
      cents: Schema.FiniteFromString,
      due: Schema.Date,
      email: Schema.String.pipe(Schema.decode(SchemaTransformation.toLowerCase())),
      note: Schema.optional(Schema.String)
    })
    const action = Action.define("refund", schema)
    const input = { cents: 5000, due: new Date(0), email: "Payee@Example.org", note: undefined }
    const received = yield* action.decode((yield* action.snapshot(input)).json)
    const request = yield* approveAs(action, input, received)
    expect(yield* ApprovalLedger.execute(action, input, request.id, Effect.succeed)).toStrictEqual({
      cents: 5000,
      due: new Date(0),
      email: "Payee@Example.org"
    })
  })

  test("keeps a class function from changing the handler's input", function* () {
    const action = Action.define("refund", Schema.Array(Schema.Int), {
      actionClass: (items) => items.reverse() && "refund"
    })
    const request = yield* approveAs(action, [1, 2, 3], [1, 2, 3])
    expect(yield* ApprovalLedger.execute(action, [1, 2, 3], request.id, Effect.succeed)).toEqual([1, 2, 3])
  })

  test("treats expiry as final once any call has seen it", function* () {
    const observers = [
      executeRefund,
      stateOf,
      (request) => ApprovalLedger.cancel(request.id),
      (request) => submitVote(request, "user-3", finance),
      () => ApprovalLedger.list()
    ]
    for (const observe of observers) {
      const request = yield* approvedRefund({ expiresIn: "10 seconds" })
      yield* TestClock.setTime(9999)
      expect(yield* stateOf(request)).toBe("approved")
      yield* TestClock.setTime(10_000)
      yield* Effect.ignore(observe(request))
      yield* TestClock.setTime(0)
      expect(yield* outcomeOf(executeRefund(request))).toBe("wrong_state expired")
      expect(yield* ApprovalLedger.status(request.id)).toMatchObject({ state: "expired", since: 10 })
      expect(yield* lastEvents(request, 2)).toEqual([
        { event: "approved", at: 0 },
        { event: "expired", at: 10 }
      ])
    }
  })

  test("records a typed failure, which resolve can correct but not undo", function* () {
    const request = yield* approvedRefund()
    expect(yield* outcomeOf(resolve(request, "failed"))).toBe("wrong_state approved")
    expect(yield* Effect.flip(executeRefund(request, Effect.fail("timeout")))).toBe("timeout")
    expect(yield* outcomeOf(executeRefund(request))).toBe("wrong_state failed")
    expect(yield* outcomeOf(ApprovalLedger.cancel(request.id))).toBe("too_late failed")
    for (const _ of range(2)) expect((yield* resolve(request, "succeeded")).state).toBe("succeeded")
    expect(yield* outcomeOf(resolve(request, "failed"))).toBe("wrong_state succeeded")
    expect(yield* lastEvents(request, 2)).toEqual([
      { event: "failed", at: 0 },
      { event: "resolved_succeeded", at: 0, by: person("operator") }
    ])
  })

  test("leaves executing after a defect or an interruption, even past the expiry", function* () {
    const handlers = [
      Effect.die("bug"),
      Effect.interrupt,
      Effect.failCause(Cause.combine(Cause.fail("a"), Cause.die("b")))
    ]
    const requests = yield* Effect.forEach(handlers, (handler) =>
      Effect.tap(approvedRefund(), (request) => Effect.exit(executeRefund(request, handler)))
    )
    yield* TestClock.adjust("2 days")
    expect((yield* ApprovalLedger.list({ state: "executing" })).items.map(({ request }) => request)).toEqual(requests)
    expect(yield* outcomeOf(executeRefund(requests[0]))).toBe("wrong_state executing")
    expect((yield* resolve(requests[0], "failed")).state).toBe("failed")
  })

  test("makes a denial or cancel too late, and puts an outcome that lost to resolve in the history", function* () {
    const request = yield* approvedRefund()
    const [started, finish] = [yield* Deferred.make(), yield* Deferred.make()]
    const running = yield* Effect.forkChild(
      executeRefund(request, Effect.andThen(Deferred.succeed(started, true), Deferred.await(finish)))
    )
    yield* Deferred.await(started)
    expect(yield* outcomeOf(submitVote(request, "user-3", finance, "deny"))).toBe("too_late executing")
    expect(yield* outcomeOf(ApprovalLedger.cancel(request.id))).toBe("too_late executing")

    yield* resolve(request, "failed")
    yield* Deferred.succeed(finish, "paid")
    expect([yield* Fiber.join(running), yield* stateOf(request)]).toEqual(["paid", "failed"])
    expect(yield* lastEvents(request, 1)).toEqual([{ event: "late_succeeded", at: 0 }])
  })

  test("gives the handler's result, and a warning, when the outcome cannot be recorded", function* (place) {
    const request = yield* approvedRefund()
    const logged = []
    const breakStore = rawSql(place, "ALTER TABLE approval_requests RENAME TO away")
    const exit = yield* executeRefund(request, Effect.as(breakStore, "paid")).pipe(
      Effect.provide(Logger.layer([Logger.make(({ message }) => logged.push(message[1]))])),
      Effect.exit
    )
    yield* rawSql(place, "ALTER TABLE away RENAME TO approval_requests")
    expect([exit, yield* stateOf(request)]).toEqual([Exit.succeed("paid"), "executing"])
    expect(logged).toEqual([{ id: request.id, outcome: "succeeded", code: "store_unavailable" }])
  })

  test("does not trust a stored state, policy, expiry or vote", function* (place) {
    const edited = Effect.fnUntraced(function* (assignment) {
      const request = yield* Effect.tap(openRefund(), (opened) => submitVote(opened, "user-1", finance))
      yield* rawSql(place, `UPDATE approval_requests SET ${assignment} WHERE id = '${request.id}'`)
      return yield* outcomeOf(executeRefund(request))
    })
    expect(yield* edited("state = 'approved'")).toBe("wrong_state pending")
    for (const assignment of [
      "state = 'go'",
      "expires_at = 999999",
      "details = '{}'",
      `details = REPLACE(details, '"requiredCount":2', '"requiredCount":1')`,
      `details = REPLACE(details, 'hmac-sha256', 'none')`
    ]) {
      expect(yield* edited(assignment)).toBe("store_unavailable Corrupt")
    }

    const [donor, target] = [yield* approvedRefund(), yield* openRefund()]
    const detailsOf = ({ id }) =>
      Effect.map(rawSql(place, `SELECT details FROM approval_requests WHERE id = '${id}'`), ([row]) =>
        JSON.parse(row.details)
      )
    const transplant = (details) =>
      rawSql(place, `UPDATE approval_requests SET details = '${JSON.stringify(details)}' WHERE id = '${target.id}'`)
    yield* transplant({ ...(yield* detailsOf(target)), votes: (yield* detailsOf(donor)).votes })
    expect(yield* outcomeOf(executeRefund(target))).toBe("wrong_state pending")
    yield* transplant(yield* detailsOf(donor))
    expect(yield* outcomeOf(executeRefund(target))).toBe("store_unavailable Corrupt")
  })
})
