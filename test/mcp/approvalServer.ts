// The shop's refund on stdio, through the official server or through Effect's.
import { NodeRuntime, NodeStdio } from "@effect/platform-node"
import { McpServer as SdkServer } from "@modelcontextprotocol/server"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import { Effect, Layer } from "effect"
import { Action, ApprovalWorker } from "effect-approvals"
import { ApprovalTool } from "effect-approvals/ai"
import { McpApproval } from "effect-approvals/mcp"
import { McpProtocol, McpServer } from "effect/ai"
import { asAgent, openShop, shopConfig } from "../support/promiseShop.ts"
import { workflowAt } from "../support/workflow.ts"

const [, , kind, path] = process.argv

if (kind === "official") {
  const { approvals, refund } = await openShop({ database: path })
  serveStdio(() => {
    const server = new SdkServer({ name: "shop", version: "1.0.0" })
    server.registerTool(refund.name, { inputSchema: refund.input }, (input, ctx) =>
      approvals.callFromMcp(refund, input, { server, ctx, ...asAgent })
    )
    return server
  })
  process.stdin.on("end", approvals.close)
} else {
  const { config, refund } = shopConfig()
  const request = ({ order }) => ({ key: `refund/${order}`, ...asAgent, expiresIn: "1 day" })
  const tool = ApprovalTool.make(Action.define("refund", refund.input), { request }, () =>
    Effect.succeed({ payment: 1 })
  )
  const protocols = [McpProtocol.v2026_07_28, McpProtocol.v2025_11_25]
  Layer.merge(
    McpServer.layerStdio({
      name: "shop",
      version: "1.0.0",
      protocols,
      registrations: McpApproval.layer({ tools: [tool] })
    }),
    ApprovalWorker.layer({ tools: [tool] })
  ).pipe(
    Layer.provide([workflowAt({ path }, { policies: config.policies, actions: [tool.action] }), NodeStdio.layer]),
    Layer.launch,
    NodeRuntime.runMain
  )
}
