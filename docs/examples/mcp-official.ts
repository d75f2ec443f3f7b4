// A gated tool on the official MCP server. `ctx` carries the abort signal.
import { McpServer } from "@modelcontextprotocol/server"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import { isServer, playAsClient } from "./shared/mcpClient.ts"
import { approvals, refund } from "./shared/promiseShop.ts"
import { caller } from "./shared/story.ts"

const makeServer = () => {
  const server = new McpServer({ name: "shop", version: "1.0.0" })
  server.registerTool(refund.name, { description: refund.description, inputSchema: refund.input }, (input, ctx) =>
    approvals.callFromMcp(refund, input, { server, ctx, ...caller })
  )
  return server
}

if (isServer) {
  serveStdio(makeServer)
  process.stdin.on("end", approvals.close)
} else {
  await playAsClient(approvals)
  await approvals.close()
}
