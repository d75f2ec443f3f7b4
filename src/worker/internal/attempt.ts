/** Tries to move one request on. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { ApplicationError, type Runner } from "../../ai/internal/Runner.ts"
import { isOutage } from "../../database/Database.ts"
import { storedInput } from "../../request/internal/executing.ts"
import { withKeysAtHand } from "../../request/internal/facts.ts"
import type { Ledger } from "../../request/internal/Ledger.ts"
import { block, repeatAtMillis } from "../../request/internal/rules/running.ts"
import { isOpen } from "../../request/internal/rules/state.ts"
import { change, view } from "../../request/internal/steps.ts"
import { recordStanding } from "../../request/internal/voting.ts"

/** How long to leave the request alone, in milliseconds, should it still look due. */
const PAUSE = { ran: 0, lostRace: 200, outage: 1000, stuck: 30_000, notOurs: 3_600_000 }

export const attempt = Effect.fnUntraced(
  function* <R>(
    ledger: Ledger,
    runners: ReadonlyMap<string | undefined, Runner<unknown, unknown, unknown, R>>,
    id: string
  ) {
    const seen = yield* view(ledger, id, "payloads")
    const { opened, state } = seen.record
    const runner = runners.get(opened.action)
    const isRepeat = state === "unknown"
    if (isRepeat ? !runner?.idempotent : !isOpen(state)) return isRepeat ? PAUSE.notOurs : PAUSE.ran
    if (isRepeat && seen.facts.nowMillis < (repeatAtMillis(seen.record, seen.facts.now) ?? 0)) return PAUSE.lostRace
    if (runner === undefined) return yield* Effect.as(recordStanding(ledger, id), PAUSE.outage)

    const snapshot = yield* Effect.catchTag(
      storedInput(runner.action, seen),
      "ApprovalActionMismatch",
      () => Effect.undefined
    )
    if (snapshot === undefined)
      return yield* Effect.as(change(ledger, id, { gather: withKeysAtHand }, block), PAUSE.stuck)
    yield* runner.run(ledger, { id, snapshot, isRepeat, loaded: seen })
    return PAUSE.ran
  },
  (effect, _ledger, _runners, id) =>
    Effect.catchCause(effect, (cause) => {
      const error = cause.reasons.find(Cause.isFailReason)?.error
      // The handler's error may hold a value, so only that there was one is logged.
      if (error === undefined || error instanceof ApplicationError) {
        return Effect.as(Effect.logWarning("The handler of an approved action did not succeed.", { id }), PAUSE.ran)
      }
      if (error.code === "wrong_state" && error.state === "unknown") return Effect.succeed(PAUSE.stuck)
      if (error.code === "wrong_state" || error.code === "unknown_request") return Effect.succeed(PAUSE.lostRace)
      const pause = error.code === "key_provider_unavailable" || isOutage(error) ? PAUSE.outage : PAUSE.stuck
      return Effect.as(
        Effect.logWarning(`A worker could not start a request. ${error.message}`, { id, code: error.code }),
        pause
      )
    })
)
