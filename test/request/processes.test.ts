import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { ApprovalLedger } from "effect-approvals"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { race, startWorker } from "../support/children.ts"
import { onEachEngine, tempFolder } from "../support/engines.ts"
import { approvedRefund, executeRefund, outcomeOf, range, servicesAt } from "../support/fixtures.ts"

onEachEngine("requests across processes", (newPlace) => {
  const setUp = async (count) => {
    const place = newPlace()
    const run = (effect) => Effect.runPromise(Effect.provide(effect, servicesAt(place)))
    const items = (await run(Effect.replicateEffect(approvedRefund(), count))).map(({ id }) => id)
    const runsFile = join(tempFolder(), "runs")
    writeFileSync(runsFile, "")
    return {
      run,
      job: { place, items, runsFile },
      runs: () => readFileSync(runsFile, "utf8").split("\n").filter(Boolean)
    }
  }

  it("run once when four processes execute them", async () => {
    const { job, runs } = await setUp(30)
    const reports = (await race(range(4).map(() => ["execute", job]))).flat()
    expect(runs().sort()).toEqual(job.items.toSorted())
    expect(reports.filter(({ code }) => code === "wrong_state")).toHaveLength(3 * 30)
  })

  it("have exactly one winner when cancel races execute", async () => {
    const { job, runs } = await setUp(60)
    const [executes, cancels] = await race([
      ["execute", job],
      ["cancel", job]
    ])
    for (const [index, id] of job.items.entries()) {
      const codes = [executes, cancels].map((reports) => reports.find((report) => report.index === index).code)
      expect(codes).toEqual(runs().includes(id) ? ["ok", "too_late"] : ["wrong_state", "ok"])
    }
  })

  it("never run again after a SIGKILL inside the handler", async () => {
    const { job, run } = await setUp(1)
    const [id] = job.items
    const worker = await startWorker("executeAndHang", { ...job, id })
    worker.go()
    await worker.reported(1)
    worker.kill()
    await worker.finished
    expect(await run(outcomeOf(executeRefund({ id })))).toBe("wrong_state executing")
    expect((await run(ApprovalLedger.list({ state: "executing" }))).items).toHaveLength(1)
  })
})
