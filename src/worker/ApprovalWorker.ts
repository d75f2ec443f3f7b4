/**
 * Runs what has been approved, and tells the application what happened. Any number of workers may share a database.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Runnable } from "../ai/ApprovalTool.ts"
import { checkTools, RunnerKey } from "../ai/internal/Runner.ts"
import type { ApprovalInvalidConfiguration, ApprovalStoreUnavailable } from "../core/ApprovalError.ts"
import { Setting } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { isOperating } from "../core/internal/operatorMode.ts"
import { ApprovalLedger } from "../request/ApprovalLedger.ts"
import { Internals } from "../request/internal/Ledger.ts"
import { Notice } from "./internal/delivery.ts"
import { startWorker } from "./internal/loop.ts"

export { Notice }

/** What the handlers of these tools need. */
export type ServicesOf<Tools extends ReadonlyArray<Runnable<unknown>>> = Tools[number] extends infer Tool
  ? Tool extends Runnable<infer R>
    ? R
    : never
  : never

export interface Options<Tools extends ReadonlyArray<Runnable<unknown>>, R = never> {
  /** Requests for any other action are left to other workers. */
  readonly tools: Tools & ReadonlyArray<Runnable<ServicesOf<Tools>>>
  /**
   * Gets every event at least once, and those of one request in order. If it fails, or takes over a minute, the event
   * is tried again later, and only that request's later events wait for it.
   */
  readonly onEvent?: ((notice: Notice) => Effect.Effect<unknown, unknown, R>) | undefined
  /** How many handlers run at once. By default 16. */
  readonly concurrency?: number | undefined
}

const make = Effect.fnUntraced(function* <Tools extends ReadonlyArray<Runnable<unknown>>, R>(
  options: Options<Tools, R>
) {
  const concurrency = yield* Setting.run(() => {
    Setting.optional(Format.callback, Setting.only(options, ["tools", "onEvent", "concurrency"]).onEvent, "on_event")
    return Setting.optional(Format.capacity, options.concurrency, "concurrency") ?? 16
  })
  const { onEvent } = options
  const tools: ReadonlyArray<Runnable<ServicesOf<Tools>>> = options.tools
  const ledger = (yield* ApprovalLedger)[Internals]
  yield* checkTools(ledger, tools)
  if (isOperating()) return
  if (onEvent) yield* ledger.store.outbox.registerListener
  const runners = new Map(tools.map((tool) => [tool[RunnerKey].action.name, tool[RunnerKey]]))
  yield* startWorker<ServicesOf<Tools> | R>({ ledger, runners, onEvent, concurrency })
})

/**
 * Starts a worker. It needs a ledger that keeps content, and closing its scope waits for the handlers that are running.
 *
 * A handler gets the sealed input, read by today's schema. If that no longer gives what was approved, nothing runs, and
 * one `blocked` event says so.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { ApprovalWorker } from "effect-approvals"
 * import type { ApprovalTool } from "effect-approvals/ai"
 *
 * declare const refund: ApprovalTool.Runnable
 * const Worker = ApprovalWorker.layer({
 *   tools: [refund],
 *   onEvent: ({ details, event }) => (event.event === "opened" ? Effect.log("Please review", details.url) : Effect.void)
 * })
 * ```
 */
export const layer = <const Tools extends ReadonlyArray<Runnable<unknown>>, R = never>(
  options: Options<Tools, R>
): Layer.Layer<
  never,
  ApprovalInvalidConfiguration | ApprovalStoreUnavailable,
  ApprovalLedger | ServicesOf<Tools> | R
> => Layer.effectDiscard(make(options))
