import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Effect, Layer } from "effect"
import { ConsentIssuer, KeyProvider } from "effect-approvals"
import { McpConsent } from "effect-approvals/mcp"
import { TestApprovals } from "effect-approvals/testing"
import { spawnSync } from "node:child_process"
import { fileURLToPath } from "node:url"
import { describe, expect, it, onTestFinished } from "vitest"
import { sqlitePlace } from "../support/engines.ts"
import { consentText } from "../support/fixtures.ts"

const script = fileURLToPath(new URL("./server.ts", import.meta.url))
const args = { mg: 5 }
const Issuer = Layer.provide(ConsentIssuer.layer(), KeyProvider.layerKey(TestApprovals.key))
const binding = {
  client: TestApprovals.client,
  resource: "openmed://mcp",
  scope: "mcp:state-changing",
  arguments: args
}
const consent = (tool, options) => Effect.runSync(Effect.provide(consentText({ ...binding, tool, ...options }), Issuer))

describe.each([
  ["2025-11-25", {}],
  ["2026-07-28", { versionNegotiation: { mode: "auto" } }]
])("a gated MCP server on protocol %s", (protocolVersion, clientOptions) => {
  const start = async (...serverArguments) => {
    const client = new Client({ name: "test", version: "1.0.0" }, clientOptions)
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: ["--no-warnings", script, ...serverArguments] })
    )
    onTestFinished(() => client.close())

    /** Gives what the handler saw, or the denial's code. */
    const call = (name, receipt, given = args) =>
      client.callTool({ name, arguments: given, _meta: { trace: "kept", consent_receipt: receipt } }).then(
        ({ content: [{ text }] }) => JSON.parse(text),
        (error) => {
          expect([error.code, error.data]).toEqual([McpConsent.DENIED, undefined])
          return error.message
        }
      )
    return { call, stop: () => client.close() }
  }

  it("denies a missing, expired, wrongly bound or replayed receipt, across a restart too", async () => {
    const { path } = sqlitePlace()
    const { call, stop } = await start(path)
    const receipt = consent("plain")
    expect(await call("plain")).toBe("missing_receipt")
    expect(await call("plain", "{")).toBe("invalid_receipt")
    expect(await call("plain", consent("plain", { issuedAt: Date.now() / 1000 - 301 }))).toBe("expired")
    expect(await call("plain", consent("plain", { client: "other" }))).toBe("binding_mismatch")
    expect(await call("plain", receipt, { mg: 50 })).toBe("binding_mismatch")
    expect(await call("wrapped", receipt)).toBe("binding_mismatch")
    expect(await call("plain", receipt)).toMatchObject({ params: args, protocolVersion })
    expect(await call("plain", receipt)).toBe("replay")
    await stop()
    expect(await (await start(path)).call("plain", receipt)).toBe("replay")
  })

  it("takes the receipt from _meta or an argument, and never shows it to a handler", async () => {
    const { call } = await start(sqlitePlace().path)
    const asArgument = (name, receipt = consent(name)) => call(name, undefined, { ...args, consent_receipt: receipt })
    const seen = [
      await call("wrapped", consent("wrapped")),
      await call("plain_read", consent("plain_read")),
      await asArgument("wrapped"),
      await asArgument("wrapped", JSON.parse(consent("wrapped"))),
      await asArgument("strict"),
      await asArgument("wrapped_read")
    ]
    for (const { meta, params } of seen) {
      expect([params, meta[0].trace]).toEqual([args, "kept"])
      expect(JSON.stringify(meta)).not.toContain("receipt")
    }
    // These toolkits are not wrapped, so the argument would reach them.
    for (const name of ["plain", "plain_read", "sourced"]) expect(await asArgument(name)).toBe("missing_receipt")
    // The tool's schema would drop the extra key, but the receipt is bound to what arrived.
    expect(await call("loose", consent("loose"), { ...args, extra: 1 })).toBe("binding_mismatch")
  })

  it("gates a toolkit that is added later and a tool source, but no read-only tool", async () => {
    const { call } = await start(sqlitePlace().path)
    expect(await call("plain_read")).toMatchObject({ params: args })
    await call("install", undefined, {})
    for (const name of ["late", "sourced"]) {
      expect(await call(name)).toBe("missing_receipt")
      expect(await call(name, consent(name))).toMatchObject({ params: args })
    }
  })

  it("asks once for a receipt, though the gate's Layer is used twice", async () => {
    const { call } = await start(sqlitePlace().path)
    const receipt = consent("twice_gated")
    expect(await call("twice_gated", undefined, { ...args, consent_receipt: receipt })).toMatchObject({ params: args })
    expect(await call("twice_gated", receipt)).toBe("replay")
  })

  it("lets the application say which tools need a receipt", async () => {
    const { call } = await start(sqlitePlace().path, "plain")
    expect([await call("plain"), await call("plain_read")]).toMatchObject([{ params: args }, "missing_receipt"])
  })
})

it("a server does not start with two gates whose rules differ", () => {
  const { status, stderr, stdout } = spawnSync(process.execPath, [script, sqlitePlace().path, "plain", "conflicting"])
  expect(status).toBe(1)
  expect(`${stdout}${stderr}`).toContain("A server has one consent gate")
})
