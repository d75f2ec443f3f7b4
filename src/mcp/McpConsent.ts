/**
 * Enforces `ConsentPolicy` on Effect's `McpServer`, which ignores a tool's `needsApproval`.
 *
 * @module
 */
import * as McpSchema from "effect/ai/McpSchema"
import * as McpServer from "effect/ai/McpServer"
import type * as Tool from "effect/ai/Tool"
import type * as Toolkit from "effect/ai/Toolkit"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Scope from "effect/Scope"
import { type AuthorizeError, ConsentPolicy } from "../consent/ConsentPolicy.ts"
import type { Fields } from "../core/internal/wire.ts"

/** Where a client puts the receipt: under this key of `_meta`, or as an argument of this name. */
export const RECEIPT_KEY = "consent_receipt"

/** The JSON-RPC error code of every denial. The error's message is the consent code, such as `replay`. */
export const DENIED = -32010

type Server = McpServer.McpServer["Service"]

/** Shows that the gate is in place. Build it with {@link layer}. */
export class McpConsent extends Context.Service<McpConsent, { readonly addTool: Server["addTool"] }>()(
  "effect-approvals/McpConsent"
) {}

export interface Options {
  /** Whether a registered tool needs a receipt. By default, unless it is marked read-only. */
  readonly needsReceipt?: ((tool: McpSchema.Tool) => boolean) | undefined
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

const make = Effect.fnUntraced(function* (options: Options | undefined) {
  const server = yield* McpServer.McpServer
  const policy = yield* ConsentPolicy
  const needsReceipt = options?.needsReceipt ?? ((tool) => tool.annotations?.readOnlyHint !== true)
  const stripsArgument = new WeakSet<object>()

  const authorize = ({
    payload,
    requestContext,
    target
  }: McpServer.MiddlewareOptions): Effect.Effect<unknown, AuthorizeError> => {
    // Looked up on each call, so tools that are added later are covered. A tool source's tools are never found.
    const registered = server.tools.find(({ tool }) => tool.name === target)
    const given = fieldsOf(fieldsOf(payload).arguments)
    const call = { tool: target, isKnownTool: registered !== undefined, arguments: withoutReceipt(given) }

    // A middleware cannot remove the argument, so the call is denied as if it had no receipt.
    const wouldReachHandler = RECEIPT_KEY in given && (registered === undefined || !stripsArgument.has(registered))
    if (wouldReachHandler) return policy.authorize(call)
    if (registered !== undefined && needsReceipt(registered.tool) === false) return Effect.void
    return policy.authorize({
      ...call,
      receipt: fieldsOf(requestContext.requestMetadata)[RECEIPT_KEY] ?? given[RECEIPT_KEY]
    })
  }

  const gate = McpServer.middleware((next, request) =>
    request.method === "tools/call"
      ? authorize(request).pipe(
          Effect.mapError(({ code }) => new McpSchema.McpErrorBase({ code: DENIED, message: code })),
          Effect.andThen(Effect.updateContext(next, hideReceipt))
        )
      : next
  )
  // In a scope that never closes, so the gate cannot come off while the server is still shutting down.
  yield* Layer.buildWithScope(gate.layerGlobal, Scope.makeUnsafe())

  return McpConsent.of({
    addTool: (registration) => {
      const wrapped: typeof registration = {
        ...registration,
        services: Context.add(registration.services ?? Context.empty(), McpServer.McpServer, server),
        handle: (payload: unknown) => registration.handle(withoutReceipt(payload))
      }
      stripsArgument.add(wrapped)
      return server.addTool(wrapped)
    }
  })
})

/**
 * Gates every tool of the server that is not marked read-only, whenever and however it is added.
 *
 * Provide it to the server's `registrations`, so that it is in place before the first request.
 *
 * @example
 * ```ts
 * import { Effect, Layer, Schema } from "effect"
 * import { McpConsent } from "effect-approvals/mcp"
 * import { McpProtocol, McpServer, Tool, Toolkit } from "effect/ai"
 *
 * const kit = Toolkit.make(Tool.make("set_dose", { parameters: Schema.Struct({ milligrams: Schema.Int }) }))
 *
 * const Server = McpServer.layerStdio({
 *   name: "ward",
 *   version: "1.0.0",
 *   protocols: [McpProtocol.v2026_07_28, McpProtocol.v2025_11_25],
 *   registrations: Layer.provide(McpConsent.toolkit(kit), [
 *     McpConsent.layer(),
 *     kit.toLayer({ set_dose: () => Effect.void })
 *   ])
 * })
 * ```
 */
export const layer = (options?: Options): Layer.Layer<McpConsent, never, McpServer.McpServer | ConsentPolicy> =>
  Layer.fresh(Layer.effect(McpConsent, make(options)))

/**
 * Registers a toolkit as `McpServer.toolkit` does, and lets its tools also take the receipt as a `consent_receipt`
 * argument, as OpenMed's clients send it. That argument is left out of the digest and never reaches the handler.
 */
export const toolkit = <Tools extends Record<string, Tool.Any>>(
  kit: Toolkit.Toolkit<Tools>,
  options?: Parameters<typeof McpServer.registerToolkit<Tools>>[1]
): Layer.Layer<never, never, McpConsent | McpServer.McpServer | McpServer.ToolkitRequirements<Tools>> =>
  Layer.effectDiscard(
    McpConsent.use(({ addTool }) =>
      Effect.updateService(McpServer.registerToolkit(kit, options), McpServer.McpServer, (server) => ({
        ...server,
        addTool
      }))
    )
  )
