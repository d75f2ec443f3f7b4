/** The middleware that asks the policy about each tool call, and keeps receipts from handlers. */
import * as McpSchema from "effect/ai/McpSchema"
import * as McpServer from "effect/ai/McpServer"
import * as Toolkit from "effect/ai/Toolkit"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Scope from "effect/Scope"
import type { AuthorizeError, ConsentPolicy } from "../../consent/ConsentPolicy.ts"
import type { Fields } from "../../core/internal/wire.ts"
import { runToEnd } from "../../core/internal/running.ts"

/** Where a client puts the receipt: under this key of `_meta`, or as an argument of this name. */
export const RECEIPT_KEY = "consent_receipt"

/** The JSON-RPC error code of every denial. The error's message is the consent code, such as `replay`. */
export const DENIED = -31010

export type Server = McpServer.McpServer["Service"]

export interface Gate {
  /** Adds a tool that may take its receipt as an argument. */
  readonly addTool: Server["addTool"]
}

const fieldsOf = (value: unknown): Fields => (Predicate.isObject(value) ? value : {})

const withoutReceipt = (value: unknown): Fields => {
  const { [RECEIPT_KEY]: _receipt, ...rest } = fieldsOf(value)
  return rest
}

/** A handler can read `_meta` from either of two services, so the receipt is removed from both. */
const hideReceipt = (context: Context.Context<never>): Context.Context<never> => {
  const hideIn = <I, S extends { readonly requestMetadata?: unknown }>(
    services: Context.Context<never>,
    key: Context.Key<I, S>
  ): Context.Context<never> => {
    const service = Context.getOrUndefined(services, key)
    if (service?.requestMetadata === undefined) return services
    return Context.add(services, key, { ...service, requestMetadata: withoutReceipt(service.requestMetadata) })
  }
  return hideIn(hideIn(context, McpSchema.McpRequestContext), McpSchema.McpServerClient)
}

/** The server has already put the arguments in its span, if it was asked to, so they are written over. */
const hideFromSpan = (payload: unknown): Effect.Effect<void> =>
  Toolkit.RecordToolArguments.use((isRecording) => {
    const given = fieldsOf(fieldsOf(payload).arguments)
    return isRecording && RECEIPT_KEY in given
      ? Effect.annotateCurrentSpan("gen_ai.tool.call.arguments", JSON.stringify(withoutReceipt(given)))
      : Effect.void
  })

const withReceiptArgument = (tool: McpSchema.Tool): McpSchema.Tool => {
  const receipt = {
    type: ["string", "object"],
    description: "The user's signed consent to this call. The host adds it; never make one up."
  }
  const properties = { ...fieldsOf(tool.inputSchema.properties), [RECEIPT_KEY]: receipt }
  return Object.assign(new McpSchema.Tool(tool), { inputSchema: { ...tool.inputSchema, properties } })
}

const UNCOVERED =
  "A tool call with inputResponses or requestState was denied, since no receipt covers them. See allowUncoveredInputResponses."

/** A client that cancels or hangs up cannot stop a tool halfway once its receipt is being used. */
const guarded = <A, E, R>(check: Effect.Effect<unknown, AuthorizeError> | undefined, tool: Effect.Effect<A, E, R>) =>
  check === undefined
    ? tool
    : runToEnd({
        claim: Effect.mapError(check, ({ code }) => new McpSchema.McpErrorBase({ code: DENIED, message: code })),
        run: () => tool
      })

export interface Rules {
  readonly policy: ConsentPolicy["Service"]
  readonly needsReceipt: (tool: McpSchema.Tool) => boolean
  readonly allowUncoveredInputResponses: boolean
}

export const install = Effect.fnUntraced(function* (
  server: Server,
  { allowUncoveredInputResponses, needsReceipt, policy }: Rules
): Effect.fn.Return<Gate, never, McpServer.McpServer> {
  const stripsArgument = new WeakSet<object>()

  const authorize = ({
    payload,
    requestContext,
    target
  }: McpServer.MiddlewareOptions): Effect.Effect<unknown, AuthorizeError> | undefined => {
    // Looked up on each call, so tools that are added later are covered. A tool source's tools are never found.
    const registered = server.tools.find(({ tool }) => tool.name === target)
    const given = fieldsOf(fieldsOf(payload).arguments)
    const call = { tool: target, isKnownTool: registered !== undefined, arguments: withoutReceipt(given) }

    // A middleware cannot remove the argument, so the call is denied as if it had no receipt.
    const wouldReachHandler = RECEIPT_KEY in given && (registered === undefined || !stripsArgument.has(registered))
    if (wouldReachHandler) return policy.authorize(call)
    if (registered !== undefined && needsReceipt(registered.tool) === false) return undefined
    // A receipt covers the arguments only, and these could steer the handler just as well.
    const isSteered =
      Object.keys(requestContext.inputResponses ?? {}).length > 0 || requestContext.requestState !== undefined
    if (isSteered && !allowUncoveredInputResponses)
      return Effect.andThen(Effect.logWarning(UNCOVERED), policy.authorize(call))
    return policy.authorize({
      ...call,
      receipt: fieldsOf(requestContext.requestMetadata)[RECEIPT_KEY] ?? given[RECEIPT_KEY]
    })
  }

  const gate = McpServer.middleware((next, request) =>
    request.method === "tools/call"
      ? Effect.andThen(
          hideFromSpan(request.payload),
          guarded(authorize(request), Effect.updateContext(next, hideReceipt))
        )
      : next
  )
  // In a scope that never closes, so the gate cannot come off while the server is still shutting down.
  yield* Layer.buildWithScope(gate.layerGlobal, Scope.makeUnsafe())

  return {
    addTool: (registration) => {
      const wrapped: typeof registration = {
        ...registration,
        tool: needsReceipt(registration.tool) === false ? registration.tool : withReceiptArgument(registration.tool),
        services: Context.add(registration.services ?? Context.empty(), McpServer.McpServer, server),
        handle: (payload: unknown) => registration.handle(withoutReceipt(payload))
      }
      stripsArgument.add(wrapped)
      return server.addTool(wrapped)
    }
  }
})
