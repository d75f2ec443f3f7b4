// A gated tool on Effect's MCP server. A call that the client cancels is interrupted.
import { NodeRuntime, NodeStdio } from "@effect/platform-node"
import { Layer, Logger } from "effect"
import { McpApproval } from "effect-approvals/mcp"
import { McpProtocol, McpServer } from "effect/ai"
import { desk, refund, runtime, Shop } from "./shared/effectShop.ts"
import { isServer, playAsClient } from "./shared/mcpClient.ts"

const Server = McpServer.layerStdio({
  name: "shop",
  version: "1.0.0",
  protocols: [McpProtocol.v2026_07_28, McpProtocol.v2025_11_25],
  registrations: McpApproval.layer({ tools: [refund] })
})

if (isServer) {
  // Effect logs to stdout by default, which here is the protocol's channel.
  const LogToStderr = Layer.succeed(Logger.LogToStderr, true)
  Server.pipe(Layer.provide([Shop, NodeStdio.layer]), Layer.provide(LogToStderr), Layer.launch, NodeRuntime.runMain)
} else {
  await playAsClient(desk)
  await runtime.dispose()
}
