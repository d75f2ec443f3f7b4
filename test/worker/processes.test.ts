import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { ApprovalLedger } from "effect-approvals"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { startWorker } from "../support/children.ts"
import { onEachEngine, rawSql, tempFolder } from "../support/engines.ts"
import { range } from "../support/fixtures.ts"
import { approved, events, pause, until, workflowAt } from "../support/workflow.ts"

onEachEngine("four worker processes", (newPlace) => {
  it.live(
    "run 500 requests once each and lose no event, though some are killed",
    () => {
      const [place, folder] = [newPlace(), tempFolder()]
      const options = { place, runsFile: join(folder, "runs"), eventsFile: join(folder, "events") }
      const lines = (file) => readFileSync(file, "utf8").trim().split("\n")
      return Effect.gen(function* () {
        const ids = yield* Effect.forEach(range(500), (order) => approved({ order: `${order}` }), { concurrency: 50 })
        const workers = yield* Effect.promise(() => Promise.all(range(7).map(() => startWorker("work", options))))
        for (const worker of workers.slice(0, 4)) worker.go()
        for (const index of range(3)) {
          yield* until(() => workers.flatMap(({ reports }) => reports).length >= 100 * (index + 1))
          workers[index].kill()
          workers[index + 4].go()
        }
        const unsettled =
          "SELECT 1 FROM approval_ledger WHERE bucket NOT IN ('succeeded', 'unknown') UNION ALL SELECT 1 FROM approval_outbox"
        yield* until(
          Effect.andThen(
            pause(300),
            Effect.map(rawSql(place, unsettled), (rows) => rows.length === 0)
          )
        )

        const runs = lines(options.runsFile)
        const { items } = yield* ApprovalLedger.list({ limit: 1000 })
        const unknown = items.filter(({ state }) => state === "unknown")
        expect(new Set(runs).size).toBe(runs.length)
        // Only what a killed worker had started can be in doubt.
        expect(unknown.length).toBeLessThanOrEqual(3 * 4)
        const neverRun = ids.filter((_, order) => !runs.includes(`${order}`))
        expect(unknown.map(({ request }) => request.id)).toEqual(expect.arrayContaining(neverRun))

        const delivered = Map.groupBy(new Set(lines(options.eventsFile)), (line) => line.split(" ")[0])
        for (const id of ids)
          expect(delivered.get(id)).toEqual([...new Set(yield* events(id))].map((event) => `${id} ${event}`))
      }).pipe(Effect.provide(workflowAt(place)))
    },
    120_000
  )
})
