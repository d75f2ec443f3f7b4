import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { race } from "../support/children.ts"
import { onEachEngine } from "../support/engines.ts"
import { collect, range, refundPolicy, servicesAt } from "../support/fixtures.ts"

onEachEngine("a quorum across processes", (newPlace) => {
  it("loses no approval and sees no clock rollback across second boundaries", async () => {
    const place = { ...newPlace(), clockToleranceSeconds: 0 }
    const policies = [{ ...refundPolicy, distinctRoles: false }]
    // The pauses alone take over two seconds.
    const job = ["collect", { place, policies, items: range(110), concurrency: 1, pauseMillis: 20 }]
    const reports = (await race(range(4).map(() => job))).flat()

    expect(new Set(reports.map(({ code }) => code))).toEqual(new Set(["ok"]))
    const decision = await Effect.runPromise(Effect.provide(collect("slot"), servicesAt(place, { policies })))
    expect(decision.approvedCount).toBe(4 * 110)
  })
})
