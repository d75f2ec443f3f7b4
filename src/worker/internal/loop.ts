/** The worker's poll, and the fibers that it starts. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberMap from "effect/FiberMap"
import * as Latch from "effect/Latch"
import * as Random from "effect/Random"
import type * as Scope from "effect/Scope"
import type { Runner } from "../../ai/internal/Runner.ts"
import { nowInSeconds, onLiveClock } from "../../core/internal/time.ts"
import { dueRequests } from "../../request/internal/agenda.ts"
import type { Ledger } from "../../request/internal/Ledger.ts"
import { recordOverdue } from "../../request/internal/pages.ts"
import { attempt } from "./attempt.ts"
import { deliver, LEASE_MILLIS, type Notice } from "./delivery.ts"

export interface Setup<R> {
  readonly ledger: Ledger
  readonly runners: ReadonlyMap<string | undefined, Runner<unknown, unknown, unknown, R>>
  readonly onEvent: ((notice: Notice) => Effect.Effect<unknown, unknown, R>) | undefined
  readonly concurrency: number
}

const POLL_MILLIS = 100
const MAX_DELIVERIES = 32
/** Another worker, on an older schema, may have blocked a request that this one can run. */
const BLOCKED_RECHECK_MILLIS = 30_000

/** Polls until its scope closes, and then lets what it has begun finish. */
export const startWorker = Effect.fnUntraced(function* <R>({
  concurrency,
  ledger,
  onEvent,
  runners
}: Setup<R>): Effect.fn.Return<void, never, R | Scope.Scope> {
  const [runs, deliveries, sweeps] = [
    yield* FiberMap.make<string, unknown, never>(),
    yield* FiberMap.make<string, unknown, never>(),
    yield* FiberMap.make<string, unknown, never>()
  ]
  const putOffUntil = new Map<string, number>()
  const includesRepeats = [...runners.values()].some(({ idempotent }) => idempotent)
  const awake = Latch.makeUnsafe(false)
  const wake = Effect.ensuring(awake.open)
  let blockedCheckAt = 0

  const startRuns = Effect.fnUntraced(function* (times: Parameters<typeof dueRequests>[1], now: number) {
    const free = concurrency - (yield* FiberMap.size(runs))
    if (free <= 0) return
    for (const [id, until] of putOffUntil) if (until <= performance.now()) putOffUntil.delete(id)
    const ids = yield* dueRequests(ledger, times, now, {
      canRun: (action) => runners.has(action),
      includesRepeats,
      includesBlocked: performance.now() >= blockedCheckAt,
      isPutOff: (id) => putOffUntil.has(id) || FiberMap.hasUnsafe(runs, id),
      limit: 4 * concurrency
    })
    if (ids.length <= free && performance.now() >= blockedCheckAt)
      blockedCheckAt = performance.now() + BLOCKED_RECHECK_MILLIS
    // Several workers see the same requests, and would all race for the first.
    for (const id of (yield* Random.shuffle(ids)).slice(0, free)) {
      const run = Effect.map(attempt(ledger, runners, id), (pause) => putOffUntil.set(id, performance.now() + pause))
      yield* FiberMap.run(runs, id, wake(run), { onlyIfMissing: true })
    }
  })

  const startDeliveries = Effect.gen(function* () {
    const free = MAX_DELIVERIES - (yield* FiberMap.size(deliveries))
    if (onEvent === undefined || free <= 0) return
    for (const backlog of yield* ledger.store.outbox.lease(Date.now(), Date.now() + LEASE_MILLIS, free)) {
      // The backlog's last fiber may have reported, and not yet ended.
      const delivery = ledger.inTurn(`deliver/${backlog.id}`, deliver(ledger, onEvent, backlog))
      yield* FiberMap.run(deliveries, `${backlog.id}/${performance.now()}`, wake(delivery))
    }
  })

  // A damaged request stays overdue, so a sweep is followed by a pause.
  const sweep = Effect.andThen(Effect.ignore(recordOverdue(ledger)), onLiveClock(Effect.sleep("500 millis")))

  const poll = Effect.gen(function* () {
    const times = yield* ledger.store.earliestTimes
    const now = yield* nowInSeconds
    yield* startRuns(times, now)
    if (times.dueAt <= now) yield* FiberMap.run(sweeps, "overdue", sweep, { onlyIfMissing: true })
    if (times.deliveryAtMillis <= Date.now()) yield* Effect.uninterruptible(startDeliveries)
  })

  let isFailing = false
  const round = Effect.suspend(() => {
    awake.closeUnsafe()
    return Effect.matchEffect(poll, {
      onSuccess: () => ((isFailing = false), awake.await),
      onFailure: ({ code, message }) => {
        const warning = isFailing
          ? Effect.void
          : Effect.logWarning(`A worker cannot poll, and keeps trying. ${message}`, { code })
        isFailing = true
        return Effect.andThen(warning, onLiveClock(Effect.sleep("500 millis")))
      }
    })
  })

  const timer = setInterval(() => awake.openUnsafe(), POLL_MILLIS)
  const unsubscribe = ledger.watcher.subscribe(() => awake.openUnsafe())
  const polling = yield* Effect.forkDetach(Effect.forever(Effect.andThen(round, Effect.yieldNow)))
  const lastEvents = Effect.all([
    FiberMap.awaitEmpty(deliveries),
    Effect.ignore(startDeliveries),
    FiberMap.awaitEmpty(deliveries)
  ])
  const context = yield* Effect.context<R>()

  yield* Effect.addFinalizer(() =>
    Effect.gen(function* () {
      clearInterval(timer)
      unsubscribe()
      yield* Fiber.interrupt(polling)
      yield* FiberMap.awaitEmpty(runs)
      // What is left after this is delivered by the next worker.
      yield* Effect.raceFirst(Effect.provideContext(lastEvents, context), onLiveClock(Effect.sleep("5 seconds")))
    })
  )
})
