/** One call of a gated tool, once its request is known: wait, run if it may, and say what is true. */
import * as Effect from "effect/Effect"
import type * as Action from "../../action/Action.ts"
import type { RequestState } from "../../core/ApprovalError.ts"
import { detailsOf } from "../../request/internal/Details.ts"
import { type ExecuteError, storedInput } from "../../request/internal/executing.ts"
import { withKeysAtHand } from "../../request/internal/facts.ts"
import { withoutRedacted } from "../../request/internal/hiding.ts"
import type { Ledger } from "../../request/internal/Ledger.ts"
import type { OpenError } from "../../request/internal/opening.ts"
import { emit } from "../../request/internal/rules/Decision.ts"
import { hasEvent, isOpen, liveVersionOf, type RequestRecord } from "../../request/internal/rules/state.ts"
import { statusOf } from "../../request/internal/Status.ts"
import { change, type Seen, throughOutage, view } from "../../request/internal/steps.ts"
import type { FindError } from "../../request/internal/store/loading.ts"
import { cancel } from "../../request/internal/voting.ts"
import { waitUntil } from "../../request/internal/waiting.ts"
import type { ToolResult } from "../ToolResult.ts"
import { EDITED, fromDetails } from "./results.ts"
import type { ApplicationError, Runner } from "./Runner.ts"

export type Refusal = OpenError | ExecuteError

const viewLive = Effect.fnUntraced(function* (ledger: Ledger, id: string): Effect.fn.Return<Seen, FindError> {
  const seen = yield* view(ledger, id, "payloads")
  return seen.record.replacedBy
    ? yield* viewLive(ledger, liveVersionOf(seen.stream.requests, seen.record).request.id)
    : seen
})

/** Waits while the request, or whatever replaces it, is in one of these states. */
const waitWhile = Effect.fnUntraced(function* (
  ledger: Ledger,
  id: string,
  states: ReadonlyArray<RequestState>
): Effect.fn.Return<void, FindError> {
  const { replacedBy } = yield* waitUntil(ledger, id, ({ state }) => !states.includes(state))
  if (replacedBy) yield* waitWhile(ledger, replacedBy, states)
})

export interface Call<Input> {
  readonly id: string
  /** The caller's own input. */
  readonly snapshot: Action.Snapshot<Input>
  readonly waitMillis: number
}

/** Answers from the ledger alone. */
export const report = Effect.fnUntraced(function* <A>(
  ledger: Ledger,
  results: Action.Action<A>,
  seen: Seen,
  digest: string
): Effect.fn.Return<ToolResult<A>, FindError> {
  const details = yield* detailsOf(ledger, seen)
  const result =
    details.result === undefined
      ? undefined
      : yield* Effect.orElseSucceed(results.decode(details.result), () => undefined)
  return fromDetails(
    details,
    seen.record.request.actionDigest === digest ? undefined : withoutRedacted(details).input,
    result
  )
})

export const reportNow = <A>(
  ledger: Ledger,
  results: Action.Action<A>,
  { id, snapshot }: Call<unknown>
): Effect.Effect<ToolResult<A>, FindError> =>
  Effect.flatMap(viewLive(ledger, id), (seen) => report(ledger, results, seen, snapshot.digest))

export const settle = Effect.fnUntraced(function* <Input, A, E, R>(
  ledger: Ledger,
  runner: Runner<Input, A, E, R>,
  call: Call<Input>
): Effect.fn.Return<ToolResult<A>, ApplicationError<E> | Refusal, R> {
  const { id, snapshot, waitMillis } = call
  const clock = yield* Effect.clockWith(Effect.succeed)
  const deadline = clock.currentTimeMillisUnsafe() + waitMillis
  const waitOut = (states: ReadonlyArray<RequestState>) => {
    const left = deadline - clock.currentTimeMillisUnsafe()
    return waitMillis > 0 && left > 0 ? Effect.timeoutOption(waitWhile(ledger, id, states), left) : Effect.void
  }

  yield* waitOut(["pending", "scheduled"])
  const seen = yield* viewLive(ledger, id)
  const { request } = seen.record
  const { blocked, state } = statusOf(seen)
  if (state !== "approved" && state !== "executing" && blocked !== "no_policy")
    return yield* report(ledger, runner.results, seen, snapshot.digest)

  if (isOpen(state)) {
    const isEdited = request.actionDigest !== snapshot.digest
    const approved = isEdited ? yield* storedInput(runner.action, seen) : snapshot
    const edit = isEdited && { input: withoutRedacted(yield* detailsOf(ledger, seen)).input, message: EDITED }
    const answer = yield* runner.run(ledger, { id: request.id, snapshot: approved, loaded: seen }).pipe(
      Effect.map((result): ToolResult<A> => ({ status: "executed", requestId: request.id, result, ...edit })),
      Effect.catchTag("ApprovalWrongState", () => Effect.undefined)
    )
    if (answer !== undefined) return answer
  }
  // Someone else, such as a worker, has started it.
  yield* waitOut(["executing"])
  return yield* reportNow(ledger, runner.results, call)
})

export const needsAnnouncing = (record: RequestRecord): boolean =>
  record.state === "pending" && !hasEvent(record, "announced")

/** Tool calls run in parallel, and a model may repeat one. The repeat waits, and takes over if the first call fails. */
export const announce = <E, R>(
  ledger: Ledger,
  id: string,
  notify: Effect.Effect<unknown, E, R>
): Effect.Effect<void, E | FindError, R> =>
  ledger.inTurn(
    `announce/${id}`,
    Effect.gen(function* () {
      if (!needsAnnouncing((yield* view(ledger, id)).record)) return
      yield* notify
      yield* change(ledger, id, { gather: withKeysAtHand }, (before, { now }) =>
        emit(before, { event: "announced", at: now })
      )
    })
  )

/** The user has stopped the call, so nobody is waiting for this action any more. */
export const abandon = (ledger: Ledger, id: string): Effect.Effect<void> =>
  throughOutage(ledger.retryMillis, () => cancel(ledger, id, "abandoned")).pipe(
    Effect.asVoid,
    Effect.catchTag("ApprovalTooLate", () => Effect.void),
    Effect.catch(({ code }) =>
      Effect.logWarning("An abandoned request could not be cancelled. Cancel it.", { id, code })
    )
  )
