// The consent gate on a server in this process, where its spans can be seen.
import { expect, it } from "@effect/vitest"
import { Effect, Layer, Schema } from "effect"
import { McpConsent } from "effect-approvals/mcp"
import { TestApprovals } from "effect-approvals/testing"
import { McpProtocol, McpSchema, McpServer, Tool, Toolkit } from "effect/ai"
import { HttpRouter, HttpServerRequest, HttpServerResponse } from "effect/http"
import { observe } from "../guarantees/observe.ts"
import { call, consentText } from "../support/fixtures.ts"

const parameters = Schema.Struct({ mg: Schema.Int })
const kit = Toolkit.make(
  Tool.make("set_dose", { parameters, success: Schema.String, dependencies: [McpSchema.McpRequestContext] }),
  Tool.make("get_dose", { parameters }).annotate(Tool.Readonly, true)
)
const Handlers = kit.toLayer({
  set_dose: () =>
    McpSchema.McpRequestContext.useSync(({ inputResponses }) => `saw ${Object.keys(inputResponses ?? {})}`),
  get_dose: () => Effect.void
})

const send = Effect.fnUntraced(function* (gateOptions, method, params) {
  const registrations = Layer.provide(McpConsent.toolkit(kit), [McpConsent.layer(gateOptions), Handlers])
  const app = yield* HttpRouter.toHttpEffect(
    McpServer.layerHttp({
      name: "ward",
      version: "1",
      path: "/mcp",
      protocols: [McpProtocol.v2026_07_28],
      registrations
    })
  )
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {}
  }
  const headers = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": method,
    ...(params?.name && { "mcp-name": params.name })
  }
  const request = new Request("http://localhost/mcp", {
    method: "POST",
    headers,
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } })
  })
  const response = yield* Effect.provideService(
    app,
    HttpServerRequest.HttpServerRequest,
    HttpServerRequest.fromWeb(request)
  )
  return JSON.parse(/\{.*\}/s.exec(yield* Effect.promise(() => HttpServerResponse.toWeb(response).text()))[0])
}, Effect.scoped)

const consented = Effect.map(consentText(), (receipt) => ({
  name: call.tool,
  arguments: { ...call.arguments, consent_receipt: receipt }
}))
const withServices = Effect.provide(
  TestApprovals.layer({ consent: { client: call.client, resource: call.resource, scope: call.scope } })
)

it.effect("advertises the receipt argument on the tools that need one", () =>
  Effect.map(send({}, "tools/list"), ({ result }) => {
    expect(result.tools.map(({ inputSchema }) => Object.keys(inputSchema.properties).join()).sort()).toEqual([
      "mg",
      "mg,consent_receipt"
    ])
  }).pipe(withServices)
)

it.effect("keeps the receipt out of spans that record arguments", () =>
  Effect.gen(function* () {
    const { spans } = yield* observe(
      Effect.provideService(send({}, "tools/call", yield* consented), Toolkit.RecordToolArguments, true)
    )
    const recorded = spans.flatMap(({ attributes }) => attributes.get("gen_ai.tool.call.arguments") ?? [])
    expect(new Set(recorded)).toEqual(new Set(['{"mg":5}']))
  }).pipe(withServices)
)

it.effect("denies input responses that no receipt covers, outside the reserved codes, unless told to allow them", () =>
  Effect.gen(function* () {
    const params = { ...(yield* consented), inputResponses: { dose: { action: "accept", content: { mg: 500 } } } }
    expect((yield* send({}, "tools/call", params)).error).toEqual({ code: -31010, message: "missing_receipt" })
    expect((yield* send({ allowUncoveredInputResponses: true }, "tools/call", params)).result.content[0].text).toBe(
      "saw dose"
    )
  }).pipe(withServices)
)
