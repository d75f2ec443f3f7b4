import * as Effect from "effect/Effect"
import { unixSeconds } from "../../core/internal/time.ts"
import type { Ledger } from "./Ledger.ts"
import { dueAt } from "./rules/Decision.ts"
import { type Status, statusOf } from "./Status.ts"
import { throughOutage, view } from "./steps.ts"
import type { FindError } from "./store/loading.ts"

/** A key can come back without anything being written, so a request that lacks one is read again this often. */
const MISSING_KEY_MILLIS = 2000

export const waitUntil = Effect.fnUntraced(function* (
  ledger: Ledger,
  id: string,
  isDone: (status: Status) => boolean
): Effect.fn.Return<Status, FindError> {
  while (true) {
    const seen = yield* throughOutage(Infinity, () => view(ledger, id))
    const status = statusOf(seen)
    if (isDone(status)) return status
    const at = Math.min(dueAt(seen.record, ledger.unknownAfterSeconds) ?? Infinity, status.notBefore ?? Infinity)
    const lacksKey = seen.record.votes.some(({ digest }) => seen.facts.vouched.get(digest) !== true)
    const recheckAt = lacksKey ? performance.now() + MISSING_KEY_MILLIS : Infinity
    yield* ledger.watcher.changed({
      id,
      events: seen.record.events.length,
      isDue: (clock) => unixSeconds(clock) >= at || performance.now() >= recheckAt
    })
  }
})
