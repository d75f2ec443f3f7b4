/**
 * Enforces `ConsentPolicy` on Effect's `McpServer`, which ignores a tool's `needsApproval`.
 *
 * @module
 */
import type * as McpSchema from "effect/ai/McpSchema"
import * as McpServer from "effect/ai/McpServer"
import type * as Tool from "effect/ai/Tool"
import type * as Toolkit from "effect/ai/Toolkit"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { ConsentPolicy } from "../consent/ConsentPolicy.ts"
import { ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { type Gate, install, type Rules, type Server } from "./internal/gate.ts"
import { Setting } from "../core/internal/Check.ts"

export { DENIED, RECEIPT_KEY } from "./internal/gate.ts"

/** Shows that the gate is in place. Build it with {@link layer}. */
export class McpConsent extends Context.Service<McpConsent, Gate>()("effect-approvals/McpConsent") {}

export interface Options {
  /** Whether a registered tool needs a receipt. By default, unless it is marked read-only. */
  readonly needsReceipt?: ((tool: McpSchema.Tool) => boolean) | undefined
  /** Lets a client's `inputResponses` and `requestState` reach a gated handler, though no receipt covers them. By default such a call is denied. */
  readonly allowUncoveredInputResponses?: boolean | undefined
}

const isNotReadOnly: Rules["needsReceipt"] = (tool) => tool.annotations?.readOnlyHint !== true

// A second gate on one server would see every receipt as a replay.
const gates = new WeakMap<Server, Rules & { readonly installed: Effect.Effect<Gate, never, McpServer.McpServer> }>()

const make = Effect.fnUntraced(function* (options: Options = {}) {
  yield* Setting.run(() => Setting.only(options, ["needsReceipt", "allowUncoveredInputResponses"]))
  const server = yield* McpServer.McpServer
  const rules: Rules = {
    policy: yield* ConsentPolicy,
    needsReceipt: options.needsReceipt ?? isNotReadOnly,
    allowUncoveredInputResponses: options.allowUncoveredInputResponses === true
  }
  const installed = yield* Effect.cached(install(server, rules))
  const gate = gates.get(server) ?? { ...rules, installed }
  gates.set(server, gate)
  const agrees =
    gate.policy === rules.policy &&
    gate.needsReceipt === rules.needsReceipt &&
    gate.allowUncoveredInputResponses === rules.allowUncoveredInputResponses
  return yield* agrees ? gate.installed : new ApprovalInvalidConfiguration({ code: "conflicting_gate" })
})

/**
 * Gates every tool of the server that is not marked read-only, whenever and however it is added.
 *
 * Provide it to the server's `registrations`, so that it is in place before the first request. A server has one gate:
 * using this Layer again finds it, and fails if the policy or the options differ.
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
export const layer = (
  options?: Options
): Layer.Layer<McpConsent, ApprovalInvalidConfiguration, McpServer.McpServer | ConsentPolicy> =>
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
