import { expect, it } from "@effect/vitest"
import { Cause, Deferred, Effect, Exit, Fiber, Logger, Schema, SchemaTransformation } from "effect"
import { Action, ApprovalLedger, Vote } from "effect-approvals"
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
  servicesAt,
  stateOf,
  submitVote,
  support
} from "../support/fixtures.ts"
import { reaches } from "../support/workflow.ts"

const resolve = (request, outcome) => ApprovalLedger.resolve(request.id, { outcome, by: person("operator") })
const lastEvents = (request, count) => Effect.map(ApprovalLedger.history(request.id), (events) => events.slice(-count))

const declining = ({ id }, handler) =>
  ApprovalLedger.execute(Refund, refund, id, () => handler, { didNothing: (error) => error.startsWith("declined") })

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
      expect(yield* restarted(execute)).toEqual([refund, { idempotencyKey, requestId: request.id }])
      expect(yield* restarted(outcomeOf(execute))).toBe("wrong_state succeeded")
    })
  )

  test("lets one of many callers win", function* () {
    const request = yield* approvedRefund()
    const outcomes = yield* Effect.forEach(range(20), () => outcomeOf(executeRefund(request)), { concurrency: 20 })
    expect(outcomes.filter((outcome) => !/^wrong_state (executing|succeeded)$/.test(outcome))).toEqual(["ok"])
  })

  test("refuses a changed input or action, or a missing handler, and changes nothing", function* () {
    const request = yield* approvedRefund()
    const attempt = (action, input) =>
      outcomeOf(ApprovalLedger.execute(action, input, request.id, () => Effect.die("ran")))
    expect([
      yield* attempt(Refund, { ...refund, cents: 5001 }),
      yield* attempt(Action.define("payout", Refund.schema, { actionClass: "refund" }), refund),
      yield* outcomeOf(ApprovalLedger.execute(Refund, refund, request.id))
    ]).toEqual(["action_mismatch", "action_mismatch", "invalid_options"])
    expect(yield* outcomeOf(executeRefund(request))).toBe("ok")
  })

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

  test("records a failure that did nothing, which resolve can correct but not undo", function* () {
    const request = yield* approvedRefund()
    expect(yield* outcomeOf(resolve(request, "failed"))).toBe("wrong_state approved")
    expect(yield* Effect.flip(declining(request, Effect.fail("declined")))).toBe("declined")
    expect(yield* outcomeOf(executeRefund(request))).toBe("wrong_state failed")
    expect(yield* outcomeOf(ApprovalLedger.cancel(request.id))).toBe("too_late failed")
    for (const _ of range(2)) expect((yield* resolve(request, "succeeded")).state).toBe("succeeded")
    expect(yield* outcomeOf(resolve(request, "failed"))).toBe("wrong_state succeeded")
    expect(yield* lastEvents(request, 2)).toEqual([
      { event: "failed", at: 0 },
      { event: "resolved_succeeded", at: 0, by: person("operator") }
    ])
  })

  test("lists and keeps as unknown any other error, a defect or an interruption", function* () {
    const handlers = [
      Effect.fail("the bank paid, and its reply timed out"),
      Effect.fail(404),
      Effect.die("bug"),
      Effect.interrupt,
      Effect.failCause(Cause.combine(Cause.fail("declined"), Cause.die("b")))
    ]
    const requests = yield* Effect.forEach(handlers, (handler) =>
      Effect.tap(approvedRefund(), (request) => Effect.exit(declining(request, handler)))
    )
    yield* TestClock.adjust("2 days")
    expect(yield* ApprovalLedger.prune).toBe(0)
    expect((yield* ApprovalLedger.list({ state: "unknown" })).items.map(({ request }) => request)).toEqual(requests)
    expect(yield* outcomeOf(executeRefund(requests[0]))).toBe("wrong_state unknown")
    expect((yield* resolve(requests[0], "failed")).state).toBe("failed")
  })

  test("makes a denial or cancel too late, and lets a late success win over resolve", function* () {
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
    expect([yield* Fiber.join(running), yield* stateOf(request)]).toEqual(["paid", "succeeded"])
    expect(yield* lastEvents(request, 1)).toEqual([{ event: "late_succeeded", at: 0 }])
  })

  test("gives the handler's result, and a warning, when the outcome cannot be recorded", function* (place) {
    const request = yield* approvedRefund()
    const logged = []
    const breakStore = rawSql(place, "ALTER TABLE approval_keys RENAME TO away")
    const exit = yield* executeRefund(request, Effect.as(breakStore, "paid")).pipe(
      Effect.provide(Logger.layer([Logger.make(({ message }) => logged.push(message[1]))])),
      Effect.exit
    )
    yield* rawSql(place, "ALTER TABLE away RENAME TO approval_keys")
    expect([exit, yield* stateOf(request)]).toEqual([Exit.succeed("paid"), "executing"])
    expect(logged).toEqual([{ id: request.id, outcome: "succeeded", code: "store_unavailable" }])
  })

  test("reads as unknown after 15 minutes, interrupts nothing, and takes the outcome when it comes", function* () {
    for (const [exit, outcome] of [
      [Exit.void, "succeeded"],
      [Exit.fail("declined"), "failed"]
    ]) {
      const [request, finish] = [yield* approvedRefund(), yield* Deferred.make()]
      const running = yield* Effect.forkChild(declining(request, Deferred.await(finish)))
      yield* reaches(request.id, "executing")
      yield* TestClock.adjust("899 seconds")
      expect(yield* stateOf(request)).toBe("executing")
      yield* TestClock.adjust("1 second")
      expect((yield* ApprovalLedger.list({ state: "unknown" })).items).toMatchObject([{ request }])
      yield* Deferred.done(finish, exit)
      yield* Fiber.await(running)
      expect(yield* stateOf(request)).toBe(outcome)
    }
  })

  test("keeps a failure that is reported after a resolve in the history only", function* () {
    const request = yield* approvedRefund()
    yield* Effect.flip(declining(request, Effect.andThen(resolve(request, "succeeded"), Effect.fail("declined"))))
    expect([yield* stateOf(request), yield* lastEvents(request, 1)]).toEqual([
      "succeeded",
      [{ event: "late_failed", at: 0 }]
    ])
  })

  test("refuses a stored request with a changed policy, an unknown field or a missing event", function* (place) {
    for (const damage of [
      `UPDATE approval_events SET body = REPLACE(body, '"requiredCount":2', '"requiredCount":1') WHERE`,
      `UPDATE approval_events SET body = REPLACE(body, '"at":0', '"at":0,"extra":1') WHERE seq = 1 AND`,
      `UPDATE approval_events SET body = REPLACE(body, '"at":0', '"at":"0"') WHERE`,
      `UPDATE approval_events SET body = REPLACE(body, '"opened"', '"forged"') WHERE`,
      "DELETE FROM approval_events WHERE seq = 1 AND",
      "DELETE FROM approval_events WHERE seq = 3 AND"
    ]) {
      const request = yield* approvedRefund()
      yield* rawSql(place, `${damage} request_id = '${request.id}'`)
      expect(yield* outcomeOf(executeRefund(request))).toBe("store_unavailable Corrupt")
    }
  })

  test("does not trust a stored state, a vote of another request, or a vote under another name", function* (place) {
    const donor = yield* approvedRefund()
    const bodyOf = (id, seq) => `(SELECT body FROM approval_events WHERE request_id = '${id}' AND seq = ${seq})`
    for (const forged of [
      () => `'{"event":"approved","at":0}'`,
      () => bodyOf(donor.id, 2),
      (id) =>
        `REPLACE(REPLACE(${bodyOf(id, 1)}, '"by":"${person("user-1")}"', '"by":"${person("user-2")}"'), '"role":"${finance}"', '"role":"${support}"')`
    ]) {
      const request = yield* openRefund()
      for (const userId of ["user-1", "user-3"]) yield* submitVote(request, userId, finance)
      yield* rawSql(
        place,
        `UPDATE approval_events SET body = ${forged(request.id)} WHERE request_id = '${request.id}' AND seq = 2`
      )
      expect(yield* outcomeOf(executeRefund(request))).toBe("wrong_state pending")
    }
  })
})
