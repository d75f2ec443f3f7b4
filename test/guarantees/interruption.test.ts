import { expect, it } from "@effect/vitest"
import { Deferred, Effect, Exit, Fiber } from "effect"
import { ApprovalLedger, ApprovalVerifier, KeyProvider } from "effect-approvals"
import { ApprovalTool } from "effect-approvals/ai"
import { TestApprovals } from "effect-approvals/testing"
import { setImmediate } from "node:timers/promises"
import { onEachEngine } from "../support/engines.ts"
import * as Fixture from "../support/fixtures.ts"
import {
  codeOf,
  expected,
  finance,
  issueText,
  range,
  Refund,
  refund,
  seeded,
  servicesAt,
  stateOf
} from "../support/fixtures.ts"

const turns = (count) =>
  Effect.replicateEffect(
    Effect.promise(() => setImmediate()),
    count
  )

/** Each takes a handler, and gives a call that can be made again. */
const callers = {
  execute: (handler) => Effect.map(Fixture.approvedRefund(), (request) => Fixture.executeRefund(request, handler)),
  dispatch: (handler) => Effect.map(issueText(), (token) => ApprovalVerifier.dispatch(token, expected, handler)),
  guard: Effect.fnUntraced(function* (handler) {
    const token = yield* issueText({ actionDigest: yield* Refund.digest(refund) })
    return ApprovalVerifier.guard(Refund, { reviewerRole: finance }, () => handler)(refund, token)
  }),
  tool: Effect.fnUntraced(function* (handler, key) {
    yield* Fixture.approvedRefund({ key })
    const request = () => ({ key, requester: Fixture.person("agent"), expiresIn: "1 day" })
    return ApprovalTool.make(Refund, { request, onRequest: () => Effect.void }, () => handler).handle(refund)
  })
}

onEachEngine("an interrupted caller", (newPlace) => {
  it.live("leaves no half run and wastes no approval, at 300 random moments", () =>
    Effect.gen(function* () {
      const random = seeded("interruption")
      const seen = new Set()
      for (const round of range(300)) {
        const steps = []
        const step = (name) => Effect.sync(() => void steps.push(name))
        const handler = Effect.all([step("debit"), turns(3), step("credit")], { discard: true })
        const call = yield* Object.values(callers)[round % 4](handler, `key-${round}`)
        const fiber = yield* Effect.forkChild(Effect.andThen(turns(1), call))
        yield* turns(random.pick([random.below(8), random.below(200)]))
        yield* Fiber.interrupt(fiber)
        seen.add(steps.join())
        // If nothing ran, the approval must still be good. Otherwise it must be used.
        yield* codeOf(call)
        expect(steps).toEqual(["debit", "credit"])
      }
      expect(seen).toEqual(new Set(["", "debit,credit"]))
      const { items } = yield* ApprovalLedger.list({ limit: 1000 })
      expect(items.map(({ state }) => state)).toEqual(range(150).map(() => "succeeded"))
    }).pipe(Effect.provide(servicesAt(newPlace())))
  )

  it.live("leaves the handler its own time-outs and races", () =>
    Effect.gen(function* () {
      const stopsSibling = Effect.flip(Effect.all([Effect.never, Effect.fail("no")], { concurrency: 2 }))
      const handler = Effect.andThen(Effect.timeoutOption(Effect.never, 1), stopsSibling)
      expect(yield* Fixture.executeRefund(yield* Fixture.approvedRefund(), handler)).toBe("no")
    }).pipe(Effect.provide(servicesAt(newPlace())))
  )

  it.live("stops a handler that opted in", () =>
    Effect.gen(function* () {
      const request = yield* Fixture.approvedRefund()
      const started = yield* Deferred.make()
      const handler = () => Effect.andThen(Deferred.succeed(started, true), Effect.never)
      const fiber = yield* Effect.forkChild(
        ApprovalLedger.execute(Refund, refund, request.id, handler, { interruptible: true })
      )
      yield* Deferred.await(started)
      yield* Fiber.interrupt(fiber)
      expect(yield* stateOf(request)).toBe("unknown")
    }).pipe(Effect.provide(servicesAt(newPlace())))
  )

  it.live("never records a Promise as a success", () =>
    Effect.gen(function* () {
      const request = yield* Fixture.approvedRefund()
      expect(yield* codeOf(ApprovalLedger.execute(Refund, refund, request.id, async () => 1))).toBe("invalid_options")
      expect(yield* stateOf(request)).toBe("approved")
      const hidden = Effect.sync(async () => Promise.reject(new Error("declined")))
      expect(Exit.hasDies(yield* Effect.exit(Fixture.executeRefund(request, hidden)))).toBe(true)
      expect(yield* stateOf(request)).toBe("unknown")
      expect(Exit.hasDies(yield* Effect.exit(yield* callers.dispatch(hidden)))).toBe(true)
    }).pipe(Effect.provide(servicesAt(newPlace())))
  )
})

it.live("a caller can still give up on a key lookup that hangs", () =>
  Effect.gen(function* () {
    const token = yield* Effect.provide(issueText(), TestApprovals.layer())
    const call = Effect.timeoutOption(ApprovalVerifier.dispatch(token, expected, Effect.void), 5)
    const answer = yield* Effect.provide(call, TestApprovals.layer({ keys: KeyProvider.layer(() => Effect.never) }))
    expect(answer._tag).toBe("None")
  })
)
