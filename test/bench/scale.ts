// Whether the nonce stores stay quick and small as they fill, and under steady traffic.
import { Effect, Layer } from "effect"
import { NonceStore } from "effect-approvals"
import { hash } from "node:crypto"
import { statSync } from "node:fs"
import { monitorEventLoopDelay } from "node:perf_hooks"
import { DatabaseSync } from "node:sqlite"
import { setImmediate } from "node:timers/promises"
import { databaseAt, digest, range } from "../support/fixtures.ts"
import { durableServices } from "./durable.ts"
import { compare, growthRow, growthTable, newPath, row, runnerFor, table } from "./measure.ts"
import { consuming, tokenServices } from "./tokens.ts"

const MILLION = 1_000_000
const now = Math.floor(Date.now() / 1000)

const usedBytes = () => {
  globalThis.gc()
  const { arrayBuffers, heapUsed } = process.memoryUsage()
  return heapUsed + arrayBuffers
}
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`

let claimed = 0
const claimMany = (count, window, concurrency = 1) =>
  Effect.forEach(range(count), (index) => NonceStore.claim(digest(claimed++), window(index)), {
    concurrency,
    discard: true
  })
const live = (index) => ({ expiresAt: now + 3000 + (index % 600), now })

const memoryWith = async (count) => {
  const run = await runnerFor(tokenServices(NonceStore.layerMemory({ capacity: 2 * MILLION })))
  await run(claimMany(count, live))
  return run
}

const sqliteWith = async (count) => {
  const path = newPath()
  await Effect.runPromise(Effect.scoped(Layer.build(databaseAt({ path }))))
  const database = new DatabaseSync(path)
  database.function("random_digest", () => hash("sha256", String(claimed++), "base64"))
  database.exec(`PRAGMA cache_size = -300000;
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count})
    INSERT INTO approval_nonces SELECT random_digest(), ${now + 3000} + n % 600 FROM numbers`)
  database.close()
  const start = performance.now()
  return { run: await runnerFor(durableServices({ path })), openMillis: performance.now() - start }
}

/** Runs steps with a turn of the event loop between them, and gives the longest time that the loop stood still. */
const longestStall = async (steps, step) => {
  const delay = monitorEventLoopDelay({ resolution: 1 })
  delay.enable()
  for (const index of range(steps)) await setImmediate(await step(index))
  delay.disable()
  return `${(delay.max / 1e6).toFixed(1)} ms`
}

const steadyTraffic = async (name, run, perSecond, concurrency, size) => {
  const sizes = []
  for (const second of range(400)) {
    await run(claimMany(perSecond, () => ({ expiresAt: second + 100, now: second }), concurrency))
    if (second % 100 === 99) sizes.push(megabytes(size()))
  }
  row(`${name} after each 100 s of ${perSecond} claims a second that live 100 s`, sizes.join(", "))
}

export default async () => {
  const before = usedBytes()
  const fullMemory = await memoryWith(MILLION)
  const bytesPerClaim = (usedBytes() - before) / MILLION
  const [smallFile, fullFile] = [await sqliteWith(1000), await sqliteWith(MILLION)]

  growthTable("Nonce stores as they fill", "1,000 live claims", "1,000,000")
  const smallMemory = async (count) => consuming(await memoryWith(1000))(count)
  growthRow("Consume in memory", await compare(1000, [smallMemory, consuming(fullMemory)], 41))
  growthRow("Consume on SQLite, 1 caller", await compare(100, [consuming(smallFile.run), consuming(fullFile.run)]))

  table("Space and stalls", "Measure", "Result")
  row("Memory for each of 1,000,000 live claims", `${bytesPerClaim.toFixed(0)} bytes`)
  row("Opening a SQLite file with 1,000,000 claims", `${fullFile.openMillis.toFixed(0)} ms`)

  // All but a few have expired, so the purge cannot take a shortcut.
  const late = () => ({ expiresAt: now + 9000, now: now + 3598 })
  row(
    "Longest stall while 1,000,000 claims are purged from memory",
    await longestStall(4200, () => fullMemory(claimMany(1, late)))
  )
  row(
    "The same on SQLite, in 100 batches of 64 claims",
    await longestStall(100, () => fullFile.run(claimMany(64, late, 64)))
  )

  const memory = await runnerFor(NonceStore.layerMemory())
  const baseline = usedBytes()
  await steadyTraffic("Memory", memory, 2000, 1, () => usedBytes() - baseline)
  const path = newPath()
  await steadyTraffic("SQLite file", await runnerFor(durableServices({ path })), 200, 64, () => statSync(path).size)
}
