import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as ManagedRuntime from "effect/ManagedRuntime"
import type { StandardSchemaV1 } from "effect/StandardSchema"
import type { ToolResult } from "../ai/ToolResult.ts"
import { ApprovalInvalidArgument } from "../core/ApprovalError.ts"
import { unavailable } from "../database/Database.ts"
import * as ApprovalLedger from "../request/ApprovalLedger.ts"
import type { Services } from "../review/Approvals.ts"
import * as Evidence from "../review/Evidence.ts"
import * as Review from "../review/Review.ts"
import type { Tool } from "./defineTool.ts"
import {
  callAs,
  type CallerOptions,
  type CallOptions,
  callOverMcp,
  type SdkContext,
  type SdkResult,
  type SdkServer
} from "./internal/calls.ts"
import { type Config, toLayer } from "./internal/layers.ts"

/** The same function, with a Promise in place of its Effect. */
type Async<F> = F extends (...args: infer Args) => Effect.Effect<infer A, unknown, unknown>
  ? (...args: Args) => Promise<A>
  : never

/** Each rejects with the tagged error of the Effect function of the same name. */
export interface Approvals extends AsyncDisposable {
  /**
   * Asks for an action, and gives what to tell the model. `input` may be the model's raw arguments.
   * It rejects only when it is aborted, or when the tool's `key` or `onRequest` throws.
   */
  readonly call: <S extends StandardSchemaV1, A>(
    tool: Tool<S, A>,
    input: unknown,
    options: CallOptions
  ) => Promise<ToolResult<A>>
  /** The same, from a callback of the official MCP server's `registerTool`. Return what it gives. */
  readonly callFromMcp: (
    tool: Tool,
    input: unknown,
    options: CallerOptions & { readonly server: SdkServer; readonly ctx: SdkContext }
  ) => Promise<SdkResult>
  readonly inbox: Async<typeof Review.inbox>
  readonly get: Async<typeof Review.get>
  readonly approve: Async<typeof Review.approve>
  readonly deny: Async<typeof Review.deny>
  readonly edit: Async<typeof Review.edit>
  readonly status: Async<typeof ApprovalLedger.status>
  readonly details: Async<typeof ApprovalLedger.details>
  readonly list: Async<typeof ApprovalLedger.list>
  readonly cancel: Async<typeof ApprovalLedger.cancel>
  readonly resolve: Async<typeof ApprovalLedger.resolve>
  readonly revoke: Async<typeof ApprovalLedger.revoke>
  readonly reinstate: Async<typeof ApprovalLedger.reinstate>
  readonly erase: Async<typeof ApprovalLedger.erase>
  readonly prune: () => Promise<number>
  readonly evidence: Async<typeof Evidence.make>
  readonly publicKeys: () => Promise<Evidence.PublicKeys>
  /** The review page and its JSON API. It needs `authenticate`. */
  readonly handler: (request: Request) => Promise<Response>
  /** Waits for the handlers that are running, and then closes the database. */
  readonly close: () => Promise<void>
  /** The options that it was made from, which the command line reads. */
  readonly config: Config
}

// On stdio, stdout belongs to the protocol.
const LogToStderr = Layer.succeed(Logger.LogToStderr, true)

/**
 * Opens the database, checks the tools against the policies, and starts a worker.
 *
 * @example
 * ```ts
 * import { createApprovals, type Tool } from "effect-approvals/promise"
 *
 * declare const refund: Tool
 * const approvals = await createApprovals({
 *   database: "approvals.db",
 *   secret: process.env.APPROVALS_SECRET ?? "",
 *   policies: [{ actionClass: "refund", groups: [{ roles: ["role:org.example/finance"] }] }],
 *   tools: [refund]
 * })
 * const answer = await approvals.call(refund, { order: "A-1009", cents: 5000 }, { requester: { id: "support-agent" } })
 * ```
 */
export const createApprovals = async (config: Config): Promise<Approvals> => {
  const runtime = ManagedRuntime.make(Layer.provideMerge(toLayer(config), LogToStderr))
  let isClosed = false
  const close = (): Promise<void> => ((isClosed = true), runtime.dispose())

  const run = async <A>(effect: Effect.Effect<A, unknown, Services>, signal?: AbortSignal | null): Promise<A> => {
    signal?.throwIfAborted()
    if (isClosed) throw unavailable("Closed")
    const exit = await runtime.runPromiseExit(effect, signal ? { signal } : undefined)
    if (Exit.isSuccess(exit)) return exit.value
    signal?.throwIfAborted()
    throw Cause.hasInterruptsOnly(exit.cause) ? unavailable("Closed") : Cause.squash(exit.cause)
  }
  const toAsync =
    <Args extends ReadonlyArray<unknown>, A>(operation: (...args: Args) => Effect.Effect<A, unknown, Services>) =>
    (...args: Args): Promise<A> =>
      run(operation(...args))

  const ifRegistered = <A, E, R>(
    tool: Tool,
    effect: () => Effect.Effect<A, E, R>
  ): Effect.Effect<A, E | ApprovalInvalidArgument, R> =>
    config.tools.includes(tool)
      ? effect()
      : new ApprovalInvalidArgument({
          code: "invalid_options",
          field: "tool",
          problem: "It is not among the tools given to createApprovals."
        })

  // Loaded at the first request, so that a program without the page never loads it.
  let handler: Promise<(request: Request) => Promise<Response>> | undefined
  const loadHandler = async () => run((await import("./internal/webHandler.ts")).makeWebHandler(config))

  await run(Effect.void).catch(async (error: unknown) => {
    await close()
    throw error
  })

  const approvals: Approvals = {
    call: async (tool, input, { signal, wait, ...caller }) =>
      run(
        ifRegistered(tool, () => callAs(tool, input, caller, { wait })),
        signal
      ),
    callFromMcp: async (tool, input, { ctx, server, ...caller }) =>
      run(
        ifRegistered(tool, () => callOverMcp(server, tool, input, caller, ctx)),
        ctx.mcpReq.signal
      ),
    inbox: toAsync(Review.inbox),
    get: toAsync(Review.get),
    approve: toAsync(Review.approve),
    deny: toAsync(Review.deny),
    edit: toAsync(Review.edit),
    status: toAsync(ApprovalLedger.status),
    details: toAsync(ApprovalLedger.details),
    list: toAsync(ApprovalLedger.list),
    cancel: toAsync(ApprovalLedger.cancel),
    resolve: toAsync(ApprovalLedger.resolve),
    revoke: toAsync(ApprovalLedger.revoke),
    reinstate: toAsync(ApprovalLedger.reinstate),
    erase: toAsync(ApprovalLedger.erase),
    prune: () => run(ApprovalLedger.prune),
    evidence: toAsync(Evidence.make),
    publicKeys: () => run(Evidence.publicKeys),
    handler: async (request) => (await (handler ??= loadHandler()))(request),
    close,
    [Symbol.asyncDispose]: close,
    config
  }
  // It holds the secret, which a log of this object must not show.
  return Object.defineProperty(approvals, "config", { enumerable: false })
}

/** Checks an evidence document against a JSON Web Key Set. It needs no database, secret or tool. */
export const verifyEvidence: Async<typeof Evidence.verify> = (document, publicKeys) =>
  Effect.runPromise(Evidence.verify(document, publicKeys))
