// A gated MCP server on stdio. Each tool answers with everything that its handler could see.
import { NodeRuntime, NodeStdio } from "@effect/platform-node"
import { Effect, Layer, Option, Schema } from "effect"
import { McpConsent } from "effect-approvals/mcp"
import { McpProtocol, McpSchema, McpServer, Tool, Toolkit } from "effect/ai"
import { servicesAt } from "../support/fixtures.ts"

const echo = Effect.fnUntraced(function* (params) {
  const client = Option.getOrUndefined(yield* Effect.serviceOption(McpSchema.McpServerClient))
  const { protocolVersion, requestMetadata } = yield* McpSchema.McpRequestContext
  return JSON.stringify({ params, protocolVersion, meta: [requestMetadata, client?.requestMetadata] })
})

const open = (name) =>
  Tool.make(name, { parameters: Schema.Record(Schema.String, Schema.Json), success: Schema.String })
const strict = Tool.make("strict", { parameters: Schema.Struct({ mg: Schema.Int }), success: Schema.String }).annotate(
  Tool.Strict,
  true
)
const loose = Tool.make("loose", { parameters: Schema.Struct({ mg: Schema.Int }), success: Schema.String })
const readOnly = (name) => open(name).annotate(Tool.Readonly, true)

const registered = (register, ...tools) => {
  const kit = Toolkit.make(...tools)
  return Layer.provide(register(kit), kit.toLayer(Object.fromEntries(tools.map(({ name }) => [name, echo]))))
}

const installer = Toolkit.make(Tool.make("install", { success: Schema.String }).annotate(Tool.Readonly, true))
const Installer = Layer.provide(
  McpServer.toolkit(installer),
  installer.toLayer(
    Effect.map(Effect.context(), (services) => ({
      install: () =>
        Layer.build(registered(McpServer.toolkit, open("late"))).pipe(
          Effect.provide(services),
          Effect.scoped,
          Effect.as("{}")
        )
    }))
  )
)

const Source = McpServer.toolSource({
  list: Effect.succeed([]),
  owns: (name) => name === "sourced",
  call: (_, params) =>
    Effect.map(echo(params), (text) => new McpSchema.CallToolResult({ content: [{ type: "text", text }] }))
})

const [, , path, exempt, ...flags] = process.argv
const options = exempt ? { needsReceipt: ({ name }) => name !== exempt } : undefined
const SecondGate = McpConsent.layer(flags.includes("conflicting") ? undefined : options)
McpServer.layerStdio({
  name: "test",
  version: "1.0.0",
  protocols: [McpProtocol.v2026_07_28, McpProtocol.v2025_11_25],
  registrations: Layer.mergeAll(
    registered(McpConsent.toolkit, open("wrapped"), strict, loose, readOnly("wrapped_read")),
    registered(McpServer.toolkit, open("plain"), readOnly("plain_read")),
    Layer.provide(registered(McpConsent.toolkit, open("twice_gated")), SecondGate),
    Installer,
    Source
  ).pipe(Layer.provide(McpConsent.layer(options)))
}).pipe(Layer.provide([servicesAt({ path }), NodeStdio.layer]), Layer.launch, NodeRuntime.runMain)
