// The official MCP client, with its default settings, against a server on stdio.
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { database, type Desk, play, secret } from "./story.ts"

export const isServer = process.argv[2] === "serve"

/** Starts the running example again, as the server. */
export const playAsClient = async (desk: Desk) => {
  const client = new Client({ name: "chat", version: "1.0.0" })
  const args = [...process.argv.slice(1), "serve"]
  const env = { APPROVALS_DATABASE: database, APPROVALS_SECRET: secret }
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env }))
  await play(desk, async (input) => {
    const [first] = (await client.callTool({ name: "refund", arguments: input })).content
    return first?.type === "text" ? first.text : ""
  })
  await client.close()
}
