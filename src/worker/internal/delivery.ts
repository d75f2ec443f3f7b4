/** Hands a request's undelivered events to the application, in order. Its times are real ones, whatever the `Clock`. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Schema from "effect/Schema"
import { perform } from "../../core/internal/running.ts"
import { onLiveClock } from "../../core/internal/time.ts"
import { Details, detailsOf } from "../../request/internal/Details.ts"
import { requestId } from "../../request/internal/formats.ts"
import type { Ledger } from "../../request/internal/Ledger.ts"
import { HistoryEvent, toHistory } from "../../request/internal/Status.ts"
import { view } from "../../request/internal/steps.ts"
import type { Backlog } from "../../request/internal/store/outbox.ts"

export const Notice = Schema.Struct({
  id: requestId.schema,
  event: HistoryEvent,
  /** As they are at delivery, which may be after later events. */
  details: Details
})
export type Notice = typeof Notice.Type

/** After this long without a sign of life, another worker takes a backlog over. */
export const LEASE_MILLIS = 6000

const backOffMillis = (failures: number): number => Math.min(250 * 2 ** failures, 300_000)

const giveUp = onLiveClock(Effect.andThen(Effect.sleep("1 minute"), Effect.fail("timeout")))

export const deliver = <R>(
  ledger: Ledger,
  onEvent: (notice: Notice) => Effect.Effect<unknown, unknown, R>,
  backlog: Backlog
): Effect.Effect<void, never, R> => {
  const { id } = backlog
  let { delivered, failures } = backlog
  // If a report is lost, the lease runs out and the events are delivered again.
  const report = (dueAtMillis: number) =>
    Effect.uninterruptible(Effect.ignore(ledger.store.outbox.report({ id, delivered, failures, dueAtMillis })))
  const keepLease = onLiveClock(
    Effect.forever(Effect.flatMap(Effect.sleep(LEASE_MILLIS / 3), () => report(Date.now() + LEASE_MILLIS)))
  )

  const handOver = Effect.gen(function* () {
    const seen = yield* view(ledger, id, "everything")
    const details = yield* detailsOf(ledger, seen)
    for (const stored of seen.record.events.slice(delivered)) {
      for (const event of toHistory(stored))
        yield* Effect.raceFirst(
          perform(() => onEvent({ id, event, details })),
          giveUp
        )
      delivered++
      failures = 0
    }
  })

  return Effect.raceFirst(handOver, keepLease).pipe(
    Effect.onExit((exit) =>
      Exit.isSuccess(exit)
        ? report(0)
        : Effect.andThen(
            Effect.logWarning("An event was not delivered. It will be tried again.", { id, failures: ++failures }),
            report(Date.now() + backOffMillis(failures - 1))
          )
    ),
    Effect.ignoreCause
  )
}
