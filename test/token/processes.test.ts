import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { NonceStore } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { race, startWorker } from "../support/children.ts"
import { onEachEngine } from "../support/engines.ts"
import { databaseAt, digest, issueText, range } from "../support/fixtures.ts"

onEachEngine("tokens across processes", (newPlace) => {
  it("have one winner each when processes race to create the database", async () => {
    const place = newPlace()
    const items = await Effect.runPromise(
      Effect.provide(Effect.replicateEffect(issueText(), 150), TestApprovals.layer())
    )
    // The clock stands still, since a database refuses tokens from before its creation.
    const millis = Date.now()
    const reports = (await race(range(5).map(() => ["consume", { place, items, millis }]))).flat()

    const winners = reports.filter(({ code }) => code === "ok").map(({ index }) => index)
    expect(winners.sort((a, b) => a - b)).toEqual(range(150))
    expect(reports.filter(({ code }) => code === "replayed")).toHaveLength(4 * 150)
  })

  it("stay claimed when the process that reported them is killed", async () => {
    const place = newPlace()
    const claimed = []
    for (const round of range(4)) {
      const worker = await startWorker("claimUntilKilled", { place, prefix: `${round}-` })
      worker.go()
      await worker.reported(100 + 37 * round)
      worker.kill()
      claimed.push(...(await worker.finished))
    }
    const again = await Effect.forEach(claimed, (name) => NonceStore.claim(digest(name), { expiresAt: 900, now: 0 }), {
      concurrency: "unbounded"
    }).pipe(Effect.provide(Layer.provide(NonceStore.layerDatabase, databaseAt(place))), Effect.runPromise)
    expect(again.length).toBeGreaterThan(400)
    expect(again).not.toContain(true)
  })
})
