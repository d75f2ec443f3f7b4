import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { fileURLToPath } from "node:url"
import { describe, expect, it, onTestFinished } from "vitest"
import { sqlitePlace } from "../support/engines.ts"
import { openShop, people } from "../support/promiseShop.ts"

const script = fileURLToPath(new URL("./approvalServer.ts", import.meta.url))

describe.each(
  ["official", "Effect"].flatMap((kind) => [
    [kind, "2025-11-25", {}],
    [kind, "2026-07-28", { versionNegotiation: { mode: "auto" } }]
  ])
)("a gated tool on the %s server, protocol %s", (kind, _, clientOptions) => {
  const start = async (onPrompt) => {
    const { path } = sqlitePlace()
    const shop = await openShop({ database: path, worker: false })
    const client = new Client(
      { name: "test", version: "1.0.0" },
      { ...clientOptions, ...(onPrompt && { capabilities: { elicitation: { url: {} } } }) }
    )
    if (onPrompt)
      client.setRequestHandler("elicitation/create", ({ params }) => onPrompt(params.url.split("/").at(-1), shop))
    // Anything on stdout that is not protocol arrives here.
    const errors = []
    client.onerror = (error) => errors.push(error.message)
    await client.connect(
      new StdioClientTransport({
        command: process.execPath,
        args: ["--no-warnings", script, kind, path],
        stderr: "ignore"
      })
    )
    onTestFinished(() => Promise.all([client.close(), shop.approvals.close()]))
    const call = async (input, options) =>
      JSON.parse((await client.callTool({ name: "refund", arguments: input }, options)).content[0].text)
    return { ...shop, call, client, errors }
  }

  it("gives a default client the link, and the result when it calls again", async () => {
    const { approvals, approveBoth, call, client, errors } = await start()
    expect((await client.listTools()).tools[0].inputSchema.properties.cents).toMatchObject({ type: "integer" })
    const { requestId, status, url } = await call({ order: "A" })
    expect([status, url]).toEqual(["pending", `https://shop.example.org/approvals/requests/${requestId}`])
    expect((await call({ order: "A", cents: 1 })).code).toBe("request_key_conflict")
    await approveBoth(requestId)
    await expect.poll(async () => (await approvals.status(requestId)).state).toBe("succeeded")
    expect([(await call({ order: "A" })).result, errors]).toEqual([{ payment: 1 }, []])
  })

  it("sends a client with URL elicitation to the link once, and takes its word for nothing", async () => {
    const prompts = []
    const stop = new AbortController()
    const reactions = [
      (id, { approveBoth }) => (setTimeout(approveBoth, 100, id), { action: "accept" }),
      (id, { approvals }) => approvals.deny(id, people.lead, { reason: "No" }).then(() => ({ action: "accept" })),
      () => ({ action: "decline" }),
      () => (setTimeout(() => stop.abort(), 500), { action: "accept" })
    ]
    const { approvals, call } = await start((id, shop) => reactions[prompts.push(id) - 1](id, shop))
    expect((await call({ order: "A" })).result).toEqual({ payment: 1 })
    expect(await call({ order: "B" })).toMatchObject({ status: "denied", reason: "No" })
    expect([(await call({ order: "C" })).status, (await call({ order: "C" })).status, prompts.length]).toEqual([
      "pending",
      "pending",
      3
    ])
    await expect(call({ order: "D" }, { signal: stop.signal })).rejects.toThrow()
    await expect.poll(async () => (await approvals.status(prompts[3])).cause).toBe("abandoned")
  })
})
