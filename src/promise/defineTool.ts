import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { StandardSchemaV1 } from "effect/StandardSchema"
import * as Action from "../action/Action.ts"
import type * as ApprovalTool from "../ai/ApprovalTool.ts"
import { makeTool } from "../ai/internal/makeTool.ts"
import type { TimeSpan } from "../core/internal/time.ts"
import type { OpenOptions, RunContext } from "../request/ApprovalLedger.ts"
import type { ApprovalRequest } from "../request/ApprovalRequest.ts"

type Output<S extends StandardSchemaV1> = StandardSchemaV1.InferOutput<S>

export interface ToolOptions<S extends StandardSchemaV1, A> extends Action.Options<Output<S>> {
  readonly name: string
  /** A zod schema, or any other Standard Schema, whose values are plain JSON. */
  readonly input: S
  /** Your name for this one action, such as `refund/A-1009`. Calls with the same key share one request and one run. */
  readonly key: (input: Output<S>) => string
  /** Runs once, on the approved input. If it throws, the outcome is unknown, unless `didNothing` says otherwise. */
  readonly run: (input: Output<S>, context: RunContext) => A | PromiseLike<A>
  /** By default a day. */
  readonly expiresIn?: TimeSpan | undefined
  /** How long a call waits for the decision, and then for the result. By default it does not wait. */
  readonly wait?: TimeSpan | undefined
  /** Whether an error proves that nothing happened, as a declined card does. */
  readonly didNothing?: ((error: unknown) => boolean) | undefined
  /** Whether `run` acts at most once for each `idempotencyKey`. A worker then repeats a run whose outcome is unknown. */
  readonly idempotent?: boolean | undefined
  /** An Effect Schema, for storing a result that is not plain JSON. */
  readonly result?: ApprovalTool.Options<never, never, never, never, never, A>["result"]
  /** Lets an abort end a call while `run` is still going, which leaves the outcome unknown. */
  readonly interruptible?: boolean | undefined
  /** Called for a new request, within the tool call. `onEvent` is usually the better place to tell reviewers. */
  readonly onRequest?: ((request: ApprovalRequest, input: Output<S>) => unknown) | undefined
}

/** Who is calling now. */
export class Caller extends Context.Service<Caller, Omit<OpenOptions, "key" | "expiresIn">>()(
  "effect-approvals/promise/Caller"
) {}

export const Gated: unique symbol = Symbol("effect-approvals/promise/tool")

/** Its `name`, `description` and `input` are there for your framework's own tool definition. */
export interface Tool<S extends StandardSchemaV1 = StandardSchemaV1, A = unknown> {
  readonly name: string
  readonly description: string
  readonly input: S
  readonly [Gated]: ApprovalTool.Callable<Caller, A, never>
}

export const fromAsync = <A>(run: () => A | PromiseLike<A>): Effect.Effect<A, unknown> =>
  Effect.tryPromise({ try: async () => run(), catch: (error) => error })

/**
 * Defines an action that needs approval, and how to run it. A mistake in it fails `createApprovals`.
 *
 * @example
 * ```ts
 * import { defineTool } from "effect-approvals/promise"
 * import { z } from "zod"
 *
 * const refund = defineTool({
 *   name: "refund",
 *   input: z.object({ order: z.string(), cents: z.int() }),
 *   key: ({ order }) => `refund/${order}`,
 *   run: async ({ cents }) => `refunded ${cents}`
 * })
 * ```
 */
export const defineTool = <S extends StandardSchemaV1, A>(options: ToolOptions<S, A>): Tool<S, A> => {
  const {
    actionClass,
    description,
    editable,
    expiresIn = "1 day",
    input,
    key,
    name,
    onRequest,
    run,
    ...forTool
  } = options
  const schema: StandardSchemaV1<unknown, Output<S>> = input
  const gated = makeTool(
    Action.define(name, schema, { actionClass, description, editable }),
    {
      ...forTool,
      request: key && ((given) => Caller.useSync((caller) => ({ ...caller, key: key(given), expiresIn }))),
      onRequest: onRequest && ((request, shown) => fromAsync(() => onRequest(request, shown)))
    },
    // A missing function is passed on as it is, to be refused at start-up.
    run && ((approved, context) => fromAsync(() => run(approved, context)))
  )
  return { name, description: description ?? name, input, [Gated]: gated }
}
