// What the gate adds to a tool call through the official client, over stdio, with claims on SQLite.
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Effect } from "effect"
import { TestApprovals } from "effect-approvals/testing"
import { fileURLToPath } from "node:url"
import { consentText } from "../support/fixtures.ts"
import { compare, inEffect, newPath, runnerFor, table, timeRow } from "./measure.ts"

export default async () => {
  const client = new Client({ name: "bench", version: "1.0.0" })
  const args = ["--no-warnings", fileURLToPath(new URL("../mcp/server.ts", import.meta.url)), newPath()]
  await client.connect(new StdioClientTransport({ command: process.execPath, args }))

  const run = await runnerFor(TestApprovals.layer())
  const receipt = consentText({
    client: TestApprovals.client,
    tool: "plain",
    resource: "openmed://mcp",
    scope: "mcp:state-changing"
  })
  const calling = (name) =>
    inEffect(run, receipt, (text) =>
      Effect.promise(() => client.callTool({ name, arguments: { mg: 5 }, _meta: { consent_receipt: text } }))
    )
  const [open, gated] = await compare(100, [calling("plain_read"), calling("plain")])
  await client.close()

  table("An MCP call over stdio", "Work", "Ours")
  timeRow("A read-only tool", open)
  timeRow("A gated tool, with its claim on SQLite", gated)
}
