import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { TestApprovals } from "effect-approvals/testing"
import { race, runScript } from "../support/children.ts"
import { onEachEngine } from "../support/engines.ts"
import { consentText, range } from "../support/fixtures.ts"

onEachEngine("consent across processes", (newPlace) => {
  it("accepts each receipt once, in its last fractional second too", async () => {
    const place = newPlace()
    const receipts = Effect.replicateEffect(consentText({ issuedAt: 100, expiresAt: 100.75 }), 60)
    const items = await Effect.runPromise(Effect.provide(receipts, TestApprovals.layer()))
    const reports = (await race([100_100, 100_749].map((millis) => ["consent", { place, items, millis }]))).flat()

    const winners = reports.filter(({ code }) => code === "ok").map(({ index }) => index)
    expect(winners.sort((a, b) => a - b)).toEqual(range(60))
    expect(reports.filter(({ code }) => code === "replay")).toHaveLength(60)
  })
})

it("a verifier that has seen a million receipts expire holds none of them", async () => {
  const { grownBytes, ids } = await runScript(new URL("./millionReceipts.ts", import.meta.url), ["--expose-gc"])
  expect(ids).toEqual([])
  // The ids alone would take 48 MB.
  expect(grownBytes).toBeLessThan(5_000_000)
}, 180_000)
