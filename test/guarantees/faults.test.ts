// FAULT_SECONDS and FAULT_SEED give a longer or another run. The seed fixes the choices, and not how processes interleave.
import { Effect, Random } from "effect"
import { verifyEvidence } from "effect-approvals/promise"
import { spawn } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { expect, it, onTestFinished } from "vitest"
import { rawSql, sqlitePlace, tempFolder } from "../support/engines.ts"
import { HOSTILE_DEFAULTS, postgresBinaries, startPostgres } from "../support/postgresServer.ts"
import { openShop } from "../support/promiseShop.ts"
import { startProxy } from "../support/proxy.ts"

const SECONDS = Number(process.env.FAULT_SECONDS ?? 10)
const SEED = Number(process.env.FAULT_SEED ?? 1)
const script = fileURLToPath(new URL("./faultyProcess.ts", import.meta.url))

/** Runs three processes under faults, and then one that only works until nothing is left. Gives the outside log. */
const runUnderFaults = async ({ direct, faulty, restart }, chance, faults) => {
  const [file, startedAt] = [join(tempFolder(), "log"), Date.now()]
  writeFileSync(file, "")
  const entries = () =>
    readFileSync(file, "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
  const start = (database, seed) => {
    const child = spawn(process.execPath, [script, JSON.stringify({ database, file, seed, startedAt })], {
      stdio: "ignore"
    })
    onTestFinished(() => void child.kill("SIGKILL"))
    return child
  }
  const children = [0, 1, 2].map((index) => start(faulty, SEED * 1000 + index))
  const hasSeenEnough = () => entries().filter(({ kind }) => kind === "run").length >= 20
  while (Date.now() < startedAt + SECONDS * 1000 || !hasSeenEnough()) {
    await setTimeout(1000 + 1000 * chance())
    const index = Math.floor(3 * chance())
    children[index].kill("SIGKILL")
    children[index] = start(faulty, SEED * 1000 + 3 + faults.kills++)
    if (restart && faults.kills % 3 === 0) faults.restarts += (restart(), 1)
  }
  for (const child of children) child.kill("SIGKILL")

  const last = start(direct, undefined)
  const left = "SELECT 1 FROM approval_ledger WHERE bucket = 'executing' UNION ALL SELECT 1 FROM approval_outbox"
  do await setTimeout(2000)
  while ((await Effect.runPromise(rawSql(direct, left))).length > 0)
  last.kill("SIGKILL")
  return entries()
}

const check = async (database, log, faults) => {
  await using shop = await openShop({ database, worker: false })
  const { approvals } = shop
  const {
    defect = [],
    event,
    opened,
    run,
    stopped = [],
    approved,
    revoked = []
  } = Object.groupBy(log, ({ kind }) => kind)
  const details = new Map()
  for (const id of new Set([...opened, ...approved, ...stopped, ...run].map((entry) => entry.id)))
    details.set(id, await approvals.details(id))
  expect(defect).toEqual([])

  // Nothing that was acknowledged is lost, and nothing that was stopped ever runs.
  for (const { by, id } of approved) expect(details.get(id).votes.map((vote) => vote.id)).toContain(by)
  for (const { id } of stopped) expect(details.get(id).status.state).toMatch(/denied|cancelled/)
  expect(run.filter(({ id }) => stopped.some((one) => one.id === id))).toEqual([])

  const publicKeys = await approvals.publicKeys()
  for (const [first, ...repeats] of Map.groupBy(run, ({ input, tool }) => `${tool}/${input.order}`).values()) {
    expect(repeats).toEqual(first.tool === "ship" ? repeats.map(() => first) : [])
    const { proven, verdict } = await verifyEvidence(await approvals.evidence(first.id), publicKeys)
    expect([verdict, proven.input]).toEqual(["approved_by_people", first.input])

    // By the outside log alone: finance tried to approve it, and so did a lead who was not yet revoked by then.
    const before = log.slice(0, log.indexOf(first))
    const { replaces } = details.get(first.id).status
    const tries = before.filter(
      ({ cents, id, kind }) =>
        kind === "trying" && (cents ? id === replaces && cents === first.input.cents : id === first.id)
    )
    const financeAt = log.indexOf(tries.find(({ by }) => by === "finance"))
    const gone = revoked.filter((one) => log.indexOf(one) < financeAt).map(({ by }) => by)
    expect([financeAt >= 0, tries.some(({ by }) => by !== "finance" && !gone.includes(by))]).toEqual([true, true])
  }

  const delivered = Map.groupBy(event, ({ id }) => id)
  const owed = new Set(
    (await Effect.runPromise(rawSql(database, "SELECT request_id FROM approval_outbox"))).map((row) => row.request_id)
  )
  const namesOf = (events) => [...new Set(events.map((one) => one.event))]
  for (const [id, { history, status }] of details) {
    // The last worker may have begun a repeat just as it was killed.
    if (!owed.has(id)) expect(namesOf(delivered.get(id))).toEqual(namesOf(history))
    if (status.state === "succeeded") expect(run.map((one) => one.id)).toContain(id)
  }
  const counts = { requests: details.size, runs: run.length, stopped: stopped.length, revoked: revoked.length }
  if (process.env.FAULT_SECONDS) console.log({ ...faults, ...counts, events: event.length })
}

const seeded = () => {
  const random = Effect.runSync(Random.withSeed(Random.Random, SEED))
  return () => random.nextDoubleUnsafe()
}
const TIME_LIMIT = (SECONDS + 170) * 1000

it(
  "the workflow holds on SQLite while processes are killed",
  async () => {
    const [place, faults] = [sqlitePlace(), { kills: 0 }]
    await check(place, await runUnderFaults({ direct: place, faulty: place }, seeded(), faults), faults)
  },
  TIME_LIMIT
)

it.skipIf(postgresBinaries === undefined)(
  "the workflow holds on PostgreSQL while processes are killed, the server crashes and commit replies are lost",
  async () => {
    const server = await startPostgres(HOSTILE_DEFAULTS)
    onTestFinished(server.remove)
    const [proxy, chance, losing] = [await startProxy(server.port), seeded(), seeded()]
    const faults = { kills: 0, restarts: 0, lostReplies: 0 }
    proxy.losesAnswerTo = (sent) => sent.includes("COMMIT") && losing() < 0.03 && ++faults.lostReplies > 0
    const [direct, faulty] = [server, proxy].map(({ url }) => ({ url, schema: "faults" }))
    const restart = () => (server.crash(), server.start())
    await check(direct, await runUnderFaults({ direct, faulty, restart }, chance, faults), faults)
    expect(Object.values(faults)).not.toContain(0)
  },
  TIME_LIMIT
)
