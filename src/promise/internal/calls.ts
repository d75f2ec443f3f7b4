/** A tool call from async code, directly or through the official MCP server. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type * as ApprovalTool from "../../ai/ApprovalTool.ts"
import type { ToolResult } from "../../ai/ToolResult.ts"
import type { TimeSpan } from "../../core/internal/time.ts"
import { round, type TextResult } from "../../mcp/internal/prompting.ts"
import type { ApprovalLedger } from "../../request/ApprovalLedger.ts"
import { Caller, Gated, type Tool } from "../defineTool.ts"

export type CallerOptions = Caller["Service"]

export interface CallOptions extends CallerOptions {
  /** Pass on your framework's. A call that opens a request, and is aborted before it answers, cancels that request. */
  readonly signal?: AbortSignal | null | undefined
  /** In place of the tool's own `wait`. */
  readonly wait?: TimeSpan | undefined
}

export const callAs = <A>(
  tool: Pick<Tool<never, A>, typeof Gated>,
  input: unknown,
  caller: CallerOptions,
  options: ApprovalTool.CallOptions
): Effect.Effect<ToolResult<A>, unknown, ApprovalLedger> =>
  Effect.provideService(tool[Gated].callWithArguments(input, options), Caller, caller)

/** As much of `@modelcontextprotocol/server`'s `McpServer` and its context as is used, so that it is no dependency. */
export interface SdkServer {
  readonly server: { getClientCapabilities(): unknown }
}

export interface SdkContext {
  readonly mcpReq: {
    readonly signal: AbortSignal
    readonly envelope?: unknown
    readonly inputResponses?: Readonly<Record<string, unknown>> | undefined
  }
}

// The prompt itself is left out, since the SDK's type for it demands an id that the SDK adds by itself.
export type SdkResult = TextResult | { resultType: "input_required" }

const CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"

export const callOverMcp = (
  { server }: SdkServer,
  tool: Tool,
  input: unknown,
  caller: CallerOptions,
  { mcpReq: { envelope, inputResponses } }: SdkContext
): Effect.Effect<SdkResult, unknown, ApprovalLedger> => {
  // The newer protocol sends them with each request, and the older at the start of the session.
  const capabilities = Predicate.hasProperty(envelope, CAPABILITIES)
    ? envelope[CAPABILITIES]
    : server.getClientCapabilities()
  return Effect.map(
    round((options) => callAs(tool, input, caller, options), { capabilities, inputResponses }),
    (result) =>
      "inputRequests" in result ? { resultType: "input_required", inputRequests: result.inputRequests } : result
  )
}
