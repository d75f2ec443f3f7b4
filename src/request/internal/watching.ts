/** One poll for all who wait on a request. A change made in this process wakes them at once. */
import type { Clock } from "effect/Clock"
import * as Effect from "effect/Effect"
import { isOutage } from "../../database/Database.ts"
import type { Queries } from "./store/queries.ts"

export interface Watch {
  readonly id: string
  /** How many events the waiter has seen. */
  readonly events: number
  /** Whether time alone has changed something, by the waiter's clock. */
  readonly isDue: (clock: Clock) => boolean
}

export interface Watcher {
  /** Ends when the request may have changed. */
  readonly changed: (watch: Watch) => Effect.Effect<void>
  readonly notify: (id: string) => void
  /** Calls `listener` after every change made in this process, until what it gives is called. */
  readonly subscribe: (listener: () => void) => () => void
}

interface Waiter extends Watch {
  readonly clock: Clock
  readonly wake: () => void
}

const [SHORTEST_PAUSE, LONGEST_PAUSE] = [50, 1000]
/** However many wait, polling takes about this share of the time. */
const DUTY = 1 / 25

export const makeWatcher = (eventCounts: Queries["eventCounts"]): Watcher => {
  const waiters = new Map<string, Set<Waiter>>()
  const listeners = new Set<() => void>()
  let isPolling = false

  const poll = Effect.gen(function* () {
    for (let pause = SHORTEST_PAUSE; waiters.size > 0;) {
      yield* Effect.sleep(pause)
      const [startedAt, asked] = [performance.now(), [...waiters.values()].flatMap((all) => [...all])]
      // Through an outage everyone sleeps on. Any other failure wakes them, to meet it themselves.
      const counts = yield* Effect.catch(eventCounts([...waiters.keys()]), (error) =>
        Effect.succeed(isOutage(error) ? undefined : new Map())
      )
      pause = Math.min(LONGEST_PAUSE, Math.max(SHORTEST_PAUSE, (performance.now() - startedAt) / DUTY))
      if (counts)
        for (const { clock, events, id, isDue, wake } of asked) if (counts.get(id) !== events || isDue(clock)) wake()
    }
    isPolling = false
  })

  const startPolling = (): void => {
    isPolling = true
    Effect.runFork(poll)
  }

  return {
    changed: (watch) =>
      Effect.clockWith((clock) =>
        Effect.callback((resume) => {
          const all = waiters.get(watch.id) ?? new Set()
          const leave = (): void => void (all.delete(waiter) && all.size === 0 && waiters.delete(watch.id))
          const waiter: Waiter = { ...watch, clock, wake: () => (leave(), resume(Effect.void)) }
          waiters.set(watch.id, all.add(waiter))
          if (!isPolling) startPolling()
          return Effect.sync(leave)
        })
      ),
    notify: (id) => {
      for (const { wake } of Array.from(waiters.get(id) ?? [])) wake()
      for (const listener of listeners) listener()
    },
    subscribe: (listener) => (listeners.add(listener), () => void listeners.delete(listener))
  }
}
