/** What a worker has to do now. The answers are candidates: the rules decide again when it tries each one. */
import * as Effect from "effect/Effect"
import type { ApprovalStoreUnavailable } from "../../core/ApprovalError.ts"
import { sql } from "../../database/sql.ts"
import type { ApprovalKey } from "../../keys/ApprovalKey.ts"
import type { Ledger } from "./Ledger.ts"
import { prospectToday } from "./pages.ts"
import { prospectOf } from "./rules/Profile.ts"
import { REPEAT_WINDOW_SECONDS } from "./rules/running.ts"
import type { Mark, Queries, Scan } from "./store/queries.ts"
import { OPEN } from "./store/rows.ts"

export interface Wanted {
  readonly canRun: (action: string | undefined) => boolean
  readonly includesRepeats: boolean
  readonly includesBlocked: boolean
  readonly isPutOff: (id: string) => boolean
  readonly limit: number
}

type Times = Effect.Success<Queries["earliestTimes"]>

const readyScan = (bucket: string, until: number): Scan => ({
  buckets: [bucket],
  where: [sql`ready_at <= ${until}`],
  order: "ready_at"
})

const collect = Effect.fnUntraced(function* (
  { store }: Ledger,
  scan: Scan,
  from: Mark | undefined,
  { isPutOff, limit }: Wanted
) {
  const ids: Array<string> = []
  for (let [after, size] = [from, limit]; ids.length < limit; size = 1000) {
    const hits = yield* store.scan(scan, after, size)
    ids.push(...hits.map(({ id }) => id).filter((id) => !isPutOff(id)))
    if (hits.length < size) break
    after = hits.at(-1)?.mark
  }
  return ids.slice(0, limit)
})

/** Requests that may be ready to run or to repeat, and those whose delay is over. Up to `limit` of each kind. */
export const dueRequests = Effect.fnUntraced(function* (
  ledger: Ledger,
  { lastRepeatAt, open }: Times,
  now: number,
  wanted: Wanted
): Effect.fn.Return<ReadonlyArray<string>, ApprovalStoreUnavailable> {
  const ids: Array<string> = []
  const keys = new Map<string, ApprovalKey | undefined>()
  for (const { bucket, profile, readyAt } of open) {
    if (bucket === OPEN) continue
    let until = now
    if (profile !== undefined) {
      if (!(wanted.canRun(profile.action) || profile.isScheduled) || (profile.isBlocked && !wanted.includesBlocked))
        continue
      // Keys are looked up only for what they could let run, so an idle worker does not keep asking a vault.
      const atBest = prospectOf(profile, ledger.policyOf, () => true)
      until = atBest.delaySeconds > 0 ? now - atBest.delaySeconds : Number.MAX_SAFE_INTEGER
      if (!atBest.hasQuorum || readyAt > until || !(yield* prospectToday(ledger, profile, keys))?.hasQuorum) continue
    }
    ids.push(...(yield* collect(ledger, readyScan(bucket, until), undefined, wanted)))
  }
  const windowStart = now - REPEAT_WINDOW_SECONDS
  if (wanted.includesRepeats && lastRepeatAt >= windowStart) {
    ids.push(...(yield* collect(ledger, readyScan("unknown", now), [windowStart, 0], wanted)))
  }
  return ids
})
