// The page, the JSON API, the Promise API, evidence, the command line and the worker, as a user meets them.
import { Effect } from "effect"
import { ApprovalLedger } from "effect-approvals"
import { verifyEvidence } from "effect-approvals/promise"
import { execFileSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { writeFileSync } from "node:fs"
import { resolve } from "node:path"
import { setTimeout } from "node:timers/promises"
import { range } from "../support/fixtures.ts"
import { openShop, people } from "../support/promiseShop.ts"
import { ask, workflowAt } from "../support/workflow.ts"
import { compare, growthRow, growthTable, newPath, row, runnerFor, table, timeRow } from "./measure.ts"

const inAsync = (prepare, use) => async (count) => {
  const items = []
  for (const _ of range(count)) items.push(await prepare())
  return async () => {
    for (const item of items) await use(item)
  }
}

const lines = (count) =>
  range(count).map((n) => ({ sku: randomUUID(), quantity: n % 90, tags: ["boxed", "dry"], gift: n % 2 === 0 }))

const calls = async () => {
  await using shop = await openShop({ database: newPath(), worker: false })
  const { approvals, approveBoth } = shop
  const visit = async (path, method) => {
    const response = await approvals.handler(
      new Request(`https://shop.example.org/approvals${path}`, { method, headers: { cookie: "who=lead" } })
    )
    return response.ok ? response.text() : Promise.reject(new Error(`${response.status}`))
  }
  const publicKeys = await approvals.publicKeys()
  const fresh = (extra) => ({ order: randomUUID(), extra })
  const opened = async (extra) => (await shop.ask(fresh(extra))).requestId
  const approved = async (extra) => {
    const input = fresh(extra)
    return { input, id: (await approveBoth((await shop.ask(input)).requestId)).request.id }
  }
  const operations = {
    "`call` that opens a request": [fresh, shop.ask],
    "`approve`": [opened, (id) => approvals.approve(id, people.lead)],
    "`call` that runs the action": [approved, ({ input }) => shop.ask(input)],
    "The inbox page": [() => {}, () => visit("/")],
    "A request's page": [opened, (id) => visit(`/requests/${id}`)],
    "API: a request": [opened, (id) => visit(`/api/requests/${id}`)],
    "API: approve": [opened, (id) => visit(`/api/requests/${id}/approve`, "POST")],
    "Make evidence": [approved, ({ id }) => approvals.evidence(id)],
    "Verify evidence": [
      async (extra) => JSON.stringify(await approvals.evidence((await approved(extra)).id)),
      (text) => verifyEvidence(text, publicKeys)
    ]
  }
  growthTable("The Promise API, the page and evidence, on SQLite", "100 bytes of input", "1 MB")
  for (const [name, [prepare, use]] of Object.entries(operations)) {
    const timed = async (count, extra) => (await compare(count, [inAsync(() => prepare(extra), use)], 3))[0]
    growthRow(name, [await timed(30, lines(1)), await timed(1, lines(10_000))])
  }
}

const commands = async () => {
  const [path, config] = [newPath(), `${newPath()}.mjs`]
  await (await openShop({ database: path })).approvals.close()
  writeFileSync(
    config,
    `import { shopConfig } from "${resolve("test/support/promiseShop.ts")}"\nexport default shopConfig({ database: "${path}" }).config`
  )
  table("The command line, from start to exit", "Command", "Time")
  for (const command of ["--help", "list"]) {
    const run = () => execFileSync(process.execPath, ["dist/cli/main.js", command, "--config", config])
    timeRow(`\`${command}\``, (await compare(1, [inAsync(() => {}, run)], 5))[0])
  }
}

const shareOfCore = async () => {
  await setTimeout(1500)
  const before = process.cpuUsage()
  await setTimeout(5000)
  const { system, user } = process.cpuUsage(before)
  return `${((system + user) / 50_000).toFixed(1)}%`
}

/** The worker has a database connection of its own, so it learns of an approval as another process would: by polling. */
const waiting = async (engine, database) => {
  let started
  const worker = await openShop({ database, onEvent: () => {} }, { run: () => started(performance.now()) })
  const other = await openShop({ database, worker: false })
  const latencies = []
  for (const order of range(41)) {
    const start = new Promise((resolve) => (started = resolve))
    const { requestId } = await other.ask({ order: `${order}` })
    await setTimeout(Math.random() * 100)
    await other.approveBoth(requestId)
    const approvedAt = performance.now()
    latencies.push((await start) - approvedAt)
  }
  globalThis.gc()
  const idle = await shareOfCore()
  await Promise.all([worker.approvals.close(), other.approvals.close()])

  const run = await runnerFor(workflowAt(database))
  const ids = await run(Effect.replicateEffect(ask(), 5000, { concurrency: 64 }))
  const stop = new AbortController()
  const waits = run(
    Effect.forEach(ids, (id) => ApprovalLedger.awaitDecision(id), { concurrency: "unbounded" }),
    stop
  )
  await setTimeout(3000)
  globalThis.gc()
  row(engine, `${Math.round(latencies.sort((a, b) => a - b)[20])} ms`, idle, await shareOfCore())
  await (stop.abort(), waits.catch(() => {}))
}

export default async (postgresUrl) => {
  table("Waiting", "Engine", "Approval to handler, median", "An idle worker's CPU", "5,000 in `awaitDecision`, CPU")
  await waiting("SQLite", { path: newPath() })
  if (postgresUrl) await waiting("PostgreSQL", { url: postgresUrl, schema: "bench_waiting" })
  await calls()
  await commands()
}
