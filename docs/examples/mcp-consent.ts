// A gated MCP server, called over stdio by the official client. The file starts itself as the server.
import { NodeRuntime, NodeStdio } from "@effect/platform-node"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Config, Effect, Layer, Redacted, Schema } from "effect"
import {
  ConsentIssuer,
  ConsentPolicy,
  ConsentReceipt,
  ConsentVerifier,
  KeyProvider,
  NonceStore
} from "effect-approvals"
import { McpConsent } from "effect-approvals/mcp"
import { SqliteDatabase } from "effect-approvals/sqlite"
import { McpProtocol, McpServer, Tool, Toolkit } from "effect/ai"
import assert from "node:assert/strict"
import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

const binding = { client: "ward-desk", resource: "ward://orders", scope: "orders:write" }

const serve = (path: string) => {
  const kit = Toolkit.make(
    Tool.make("get_dose", { success: Schema.String }).annotate(Tool.Readonly, true),
    Tool.make("set_dose", { parameters: Schema.Struct({ milligrams: Schema.Int }), success: Schema.String })
  )
  const Handlers = kit.toLayer({
    get_dose: () => Effect.succeed("the dose is 2 mg"),
    set_dose: ({ milligrams }) => Effect.succeed(`the dose is now ${milligrams} mg`)
  })

  const Policy = ConsentPolicy.layer(binding).pipe(
    Layer.provide(ConsentVerifier.layer()),
    Layer.provide([KeyProvider.layerConfig(Config.Redacted("CONSENT_KEY")), NonceStore.layerDatabase]),
    Layer.provide(SqliteDatabase.layer({ path }))
  )

  McpServer.layerStdio({
    name: "ward",
    version: "1.0.0",
    protocols: [McpProtocol.v2026_07_28, McpProtocol.v2025_11_25],
    registrations: Layer.provide(McpConsent.toolkit(kit), [McpConsent.layer(), Handlers])
  }).pipe(Layer.provide([Policy, NodeStdio.layer]), Layer.launch, NodeRuntime.runMain)
}

const demonstrate = async (path: string) => {
  const key = randomBytes(32)

  // Each call starts a new server, so the last one shows that a restart forgets nothing.
  const call = async (label: string, params: Parameters<Client["callTool"]>[0]) => {
    const client = new Client({ name: "ward-desk", version: "1.0.0" })
    const env = { CONSENT_KEY: key.toString("hex") }
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [import.meta.filename, path], env })
    )
    const outcome = await client.callTool(params).then(
      ({ content: [first] }) => (first?.type === "text" ? first.text : ""),
      (error: Error) => `denied (${error.message})`
    )
    await client.close()
    console.log(`${label}: ${outcome}`)
    return outcome
  }

  // This also creates the database, which would refuse a receipt from before then.
  assert.equal(await call("A read-only tool", { name: "get_dose" }), "the dose is 2 mg")

  // The host signs this after asking the user. The model never sees the key.
  const setDose = { name: "set_dose", arguments: { milligrams: 5 } }
  const receipt = await ConsentIssuer.issue({ ...binding, tool: setDose.name, arguments: setDose.arguments }).pipe(
    Effect.provide(Layer.provide(ConsentIssuer.layer(), KeyProvider.layerKey(Redacted.make(key)))),
    Effect.runPromise
  )
  const consented = { ...setDose, _meta: { consent_receipt: ConsentReceipt.serialize(receipt) } }

  assert.equal(await call("No receipt", setDose), "denied (missing_receipt)")
  assert.equal(await call("Another dose", { ...consented, arguments: { milligrams: 50 } }), "denied (binding_mismatch)")
  assert.equal(await call("The consented call", consented), "the dose is now 5 mg")
  assert.equal(await call("The same call after a restart", consented), "denied (replay)")
}

const [, , databasePath] = process.argv
if (databasePath === undefined) {
  const folder = mkdtempSync(join(tmpdir(), "approvals-"))
  await demonstrate(join(folder, "approvals.db")).finally(() => rmSync(folder, { recursive: true }))
} else {
  serve(databasePath)
}
