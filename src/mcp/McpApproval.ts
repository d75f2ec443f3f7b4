/**
 * Serves gated tools on Effect's `McpServer`, to clients that know nothing of this library.
 *
 * @module
 */
import * as McpSchema from "effect/ai/McpSchema"
import * as McpServer from "effect/ai/McpServer"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { Callable, CallOptions } from "../ai/ApprovalTool.ts"
import { abandon } from "../ai/internal/calling.ts"
import { checkTools } from "../ai/internal/Runner.ts"
import { ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Setting } from "../core/internal/Check.ts"
import { ApprovalLedger } from "../request/ApprovalLedger.ts"
import { Internals, type Ledger } from "../request/internal/Ledger.ts"
import { afterPrompt, promptFor, round, toTextResult } from "./internal/prompting.ts"

/** What these tools' handlers and callbacks need, other than the MCP request, which they may read. */
export type ServicesOf<Tools extends ReadonlyArray<Callable<unknown>>> = Tools[number] extends infer Tool
  ? Tool extends Callable<infer R>
    ? R
    : never
  : never

export interface Options<Tools extends ReadonlyArray<Callable<unknown>>> {
  readonly tools: Tools & ReadonlyArray<Callable<ServicesOf<Tools>>>
}

const handle = Effect.fnUntraced(function* <R>(ledger: Ledger, tool: Callable<R>, payload: unknown) {
  const { clientCapabilities: capabilities, inputResponses } = yield* McpSchema.McpRequestContext
  const call = (options: CallOptions) => tool.callWithArguments(payload ?? {}, options)
  const first = yield* round(call, { capabilities, inputResponses })
  if (!("inputRequests" in first)) return new McpSchema.CallToolResult(first)

  // Only the older protocols have a session. There the server asks the client itself, within the call.
  const session = Option.getOrUndefined(yield* Effect.serviceOption(McpSchema.McpServerClient))
  const { inputRequests, requestId, url } = first
  if (session === undefined) return new McpSchema.InputRequired({ inputRequests })
  const response = yield* Effect.scoped(
    Effect.flatMap(session.getClient, (client) =>
      client.elicit(new McpSchema.ElicitRequestURLParams({ ...promptFor(url), elicitationId: requestId }))
    )
  ).pipe(
    Effect.orElseSucceed(() => undefined),
    Effect.onInterrupt(() => abandon(ledger, requestId))
  )
  return new McpSchema.CallToolResult(toTextResult(yield* call(afterPrompt(response))))
})

const decodeTool = Schema.decodeUnknownEffect(McpSchema.Tool)

const make = Effect.fnUntraced(function* <Tools extends ReadonlyArray<Callable<unknown>>>(options: Options<Tools>) {
  const tools: ReadonlyArray<Callable<ServicesOf<Tools>>> = (yield* Setting.run(() => Setting.only(options, ["tools"])))
    .tools
  const ledger = (yield* ApprovalLedger)[Internals]
  yield* checkTools(ledger, tools)
  const server = yield* McpServer.McpServer
  const services = yield* Effect.context<Exclude<ServicesOf<Tools>, McpSchema.McpRequestContext> | ApprovalLedger>()
  for (const tool of tools) {
    const { description, name } = tool.action
    const problem = "A tool's schema must be that of an object, and able to give its JSON Schema."
    yield* server.addTool({
      tool: yield* Effect.mapError(
        decodeTool({ name, ...(description && { description }), inputSchema: tool.action.jsonSchemas().input }),
        () => new ApprovalInvalidConfiguration({ code: "invalid_options", field: "tools", problem })
      ),
      annotations: Context.empty(),
      handle: (payload: unknown) =>
        McpSchema.McpRequestContext.use((request) =>
          handle(ledger, tool, payload).pipe(
            Effect.provideService(McpSchema.McpRequestContext, request),
            Effect.provideContext(services),
            Effect.mapError(
              () => new McpSchema.InternalError({ message: "The request for approval could not be made." })
            )
          )
        )
    })
  }
})

/**
 * Adds each tool to the server, under its action's name and description.
 *
 * A client that supports URL elicitation is sent to the review page once, and the call then waits a little. Any other
 * gets a pending answer with the link, and the result when it calls again.
 *
 * @example
 * ```ts
 * import type { ApprovalTool } from "effect-approvals/ai"
 * import { McpApproval } from "effect-approvals/mcp"
 * import { McpProtocol, McpServer } from "effect/ai"
 *
 * declare const refund: ApprovalTool.Callable
 * const Server = McpServer.layerStdio({
 *   name: "shop",
 *   version: "1.0.0",
 *   protocols: [McpProtocol.v2026_07_28, McpProtocol.v2025_11_25],
 *   registrations: McpApproval.layer({ tools: [refund] })
 * })
 * ```
 */
export const layer = <const Tools extends ReadonlyArray<Callable<unknown>>>(
  options: Options<Tools>
): Layer.Layer<
  never,
  ApprovalInvalidConfiguration,
  McpServer.McpServer | ApprovalLedger | Exclude<ServicesOf<Tools>, McpSchema.McpRequestContext>
> => Layer.effectDiscard(make(options))
