import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { ConsentPolicy } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { call, codeOf, consentText, digest } from "../support/fixtures.ts"
import { setSeconds } from "../support/vectors.ts"

const target = { resource: call.resource, scope: call.scope }
const defaults = { resource: "openmed://mcp", scope: "mcp:state-changing" }
const audited = (audit, options) =>
  Effect.provide(
    TestApprovals.layer({ consent: { client: call.client, tools: { set_dose: target }, audit, ...options } })
  )
const authorize = (receipt, changes) => codeOf(ConsentPolicy.authorize({ ...call, receipt, ...changes }))

describe("ConsentPolicy", () => {
  it.effect.each([
    ["tools as a Map", { tools: new Map([["set_dose", target]]) }],
    ["tools as a list", { tools: [target] }],
    ["a target as text", { tools: { set_dose: "admin" } }],
    ["a sink that is no function", { audit: 5 }]
  ])("refuses %s", ([, options]) =>
    Effect.map(codeOf(audited(undefined, options)(Effect.void)), (code) => expect(code).toBe("invalid_options"))
  )

  it.effect("audits each decision once, with verified fields only", () => {
    const records = []
    return Effect.gen(function* () {
      yield* setSeconds(7.5)
      const receipt = yield* consentText({ receiptId: "r1" })
      const codes = [
        yield* authorize(undefined),
        yield* authorize(receipt.replace('"r1"', '"forged"')),
        yield* authorize(receipt, { tool: "made_up" }),
        yield* authorize(receipt, { tool: "registered", isKnownTool: true }),
        yield* authorize(receipt),
        yield* authorize(receipt)
      ]
      expect(codes).toEqual([
        "missing_receipt",
        "invalid_signature",
        "binding_mismatch",
        "binding_mismatch",
        "ok",
        "replay"
      ])

      const denied = { decision: "denied", at: 7.5, client: "desk", tool: "set_dose", ...target }
      expect(records).toEqual([
        { ...denied, code: "missing_receipt" },
        { ...denied, code: "invalid_signature" },
        { ...denied, ...defaults, code: "binding_mismatch", tool: undefined },
        { ...denied, ...defaults, code: "binding_mismatch", tool: "registered" },
        {
          ...denied,
          decision: "allowed",
          code: "verified",
          receiptDigest: digest("openmed.mcp.consent_receipt.v1\0r1")
        },
        { ...denied, code: "replay" }
      ])
    }).pipe(audited((record) => Effect.sync(() => records.push(record))))
  })

  it.effect("binds a receipt to its own client and targets, whatever the caller says", () =>
    Effect.gen(function* () {
      expect(yield* authorize(yield* consentText({ client: "other" }), { client: "other" })).toBe("binding_mismatch")
      expect(yield* authorize(yield* consentText({ scope: "read" }), { scope: "read" })).toBe("binding_mismatch")
      const unlisted = { tool: "constructor", ...defaults, scope: "any" }
      expect(yield* authorize(yield* consentText(unlisted), unlisted)).toBe("ok")
    }).pipe(audited(undefined, { scope: "any" }))
  )

  it.effect.each([
    ["fails", () => Effect.fail("down")],
    ["dies", () => Effect.die("bug")],
    ["throws", () => JSON.parse("{")]
  ])("allows nothing when the sink %s", ([, audit]) =>
    Effect.gen(function* () {
      expect(yield* authorize(undefined)).toBe("missing_receipt")
      expect(yield* authorize(yield* consentText())).toBe("audit_unavailable")
    }).pipe(audited(audit))
  )

  it.effect.each([
    [{ client: undefined }, "client"],
    [{ tools: { a: { scope: " " } } }, "scope"],
    [{ resource: "" }, "resource"]
  ])("refuses the options %j", ([options, field]) =>
    Effect.map(Effect.flip(audited(undefined, options)(Effect.void)), (error) =>
      expect(error).toMatchObject({ code: "invalid_identifier", field })
    )
  )
})
