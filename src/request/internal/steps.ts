/** Every change is the same step: load, gather the facts, decide, and append unless someone else came first. */
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { type ApprovalStoreUnavailable, ApprovalUnknownRequest } from "../../core/ApprovalError.ts"
import { onLiveClock } from "../../core/internal/time.ts"
import { isOutage } from "../../database/Database.ts"
import { type Gather, withKeysAtHand } from "./facts.ts"
import type { Ledger } from "./Ledger.ts"
import { asOfNow, type Decision } from "./rules/Decision.ts"
import type { Facts } from "./rules/Facts.ts"
import type { Refused } from "./rules/opening.ts"
import { type Change, type KeyState, liveVersionOf, type RequestRecord } from "./rules/state.ts"
import type { Content } from "./store/content.ts"
import type { Depth, FindError, Loaded } from "./store/loading.ts"

/** A request, and what was known when it was read or changed. */
export interface Seen extends Loaded {
  readonly record: RequestRecord
  readonly facts: Facts
}

export interface Step<E> {
  readonly gather: Gather<E>
  /** What to seal beside a new event. */
  readonly contentOf?: (change: Change) => Content
  /** Saves the first read. If it is stale, the append loses, and the step reads afresh. */
  readonly loaded?: Loaded | undefined
}

export const runStep = Effect.fnUntraced(function* <E1, E2, E3>(
  ledger: Ledger,
  load: Effect.Effect<Loaded, E1>,
  { contentOf = () => ({}), gather, loaded: first }: Step<E2>,
  decide: (state: KeyState, facts: Facts) => Decision<E3> | Refused<E3>
): Effect.fn.Return<Seen, E1 | E2 | E3 | ApprovalStoreUnavailable> {
  for (let loaded = first ?? (yield* load); ; loaded = yield* load) {
    const facts = yield* gather(ledger, loaded)
    const decision = decide(loaded.stream.requests, facts)
    const { changes } = decision
    const stream =
      changes.length === 0 ? loaded.stream : yield* ledger.store.append({ ...loaded, changes, contentOf, facts })
    if (stream === undefined) continue
    for (const id of new Set(changes.map((change) => change.id))) ledger.watcher.notify(id)
    if (decision.record === undefined) return yield* Effect.fail(decision.refusal)
    if (decision.refusal !== undefined) return yield* Effect.fail(decision.refusal)
    return { stream, revocations: loaded.revocations, record: decision.record, facts }
  }
})

export interface RequestStep<E> extends Step<E> {
  readonly depth?: Depth
  /** Whether an edited request stands for the last of its replacements. */
  readonly followsEdits?: boolean
}

/** A step on one request. The rule gets it with any expiry already recorded. */
export const change = <E1, E2 = never>(
  ledger: Ledger,
  id: string,
  step: RequestStep<E1>,
  decide: (before: Decision, facts: Facts, state: KeyState) => Decision<E2> | Refused<E2>
): Effect.Effect<Seen, E1 | E2 | FindError> =>
  ledger.inTurn(
    id,
    runStep<FindError, E1, E2 | FindError>(
      ledger,
      ledger.store.load.byId(id, step.depth ?? "events"),
      step,
      (state, facts) => {
        const named = state.find(({ request }) => request.id === id)
        if (named === undefined) return { changes: [], refusal: new ApprovalUnknownRequest() }
        return decide(asOfNow(step.followsEdits ? liveVersionOf(state, named) : named, facts), facts, state)
      }
    )
  )

/** Writes only if there is an expiry to record. */
export const view = Effect.fnUntraced(function* (
  ledger: Ledger,
  id: string,
  depth: Depth = "events"
): Effect.fn.Return<Seen, FindError> {
  const loaded = yield* ledger.store.load.byId(id, depth)
  const facts = yield* withKeysAtHand(ledger, loaded)
  const record = loaded.stream.requests.find(({ request }) => request.id === id)
  if (record !== undefined && asOfNow(record, facts).changes.length === 0) return { ...loaded, record, facts }
  return yield* change(ledger, id, { gather: withKeysAtHand, depth, loaded }, (before) => before)
})

const backOff = Schedule.min([Schedule.exponential("20 millis"), Schedule.spaced("500 millis")])

/** Tries again while the store is out, for up to `millis` of real time. `attempt` learns whether it is a retry. */
export const throughOutage = <A, E>(
  millis: number,
  attempt: (isRetry: boolean) => Effect.Effect<A, E>
): Effect.Effect<A, E> =>
  Effect.catchIf(attempt(false), isOutage, () =>
    Effect.contextWith((context: Context.Context<never>) => {
      const deadline = performance.now() + millis
      const again = Effect.setContext(attempt(true), context)
      return onLiveClock(
        Effect.retry(again, { schedule: backOff, while: (error) => isOutage(error) && performance.now() < deadline })
      )
    })
  )

/** For work on many requests: one that is damaged, or has just been pruned, stops no other. */
export const unlessLost = <A>(
  effect: Effect.Effect<A, FindError>
): Effect.Effect<A | "pruned" | "damaged", ApprovalStoreUnavailable> =>
  Effect.catch(effect, (error): Effect.Effect<"pruned" | "damaged", ApprovalStoreUnavailable> => {
    if (error._tag === "ApprovalUnknownRequest") return Effect.succeed("pruned")
    return error.reason._tag === "Corrupt" ? Effect.succeed("damaged") : error
  })
