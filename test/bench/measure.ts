// Timing and reporting. Contenders take turns in every round, so a noisy moment hits them alike.
import { PgClient } from "@effect/sql-pg"
import { SqliteClient } from "@effect/sql-sqlite-node"
import { Effect, Exit, Layer, Redacted, Scope } from "effect"
import { SqlClient } from "effect/sql"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

/**
 * Gives each contender's median microseconds for one operation, after a round of warming up.
 * A contender prepares `count` operations, untimed, and gives the function that performs them.
 */
export const compare = async (count, contenders, rounds = 9) => {
  const samples = contenders.map(() => [])
  for (let round = 0; round <= rounds; round++) {
    for (let turn = 0; turn < contenders.length; turn++) {
      const index = (turn + round) % contenders.length
      const perform = await contenders[index](count)
      globalThis.gc({ type: "minor" })
      const start = performance.now()
      await perform()
      if (round > 0) samples[index].push(((performance.now() - start) * 1000) / count)
    }
  }
  return samples.map(median)
}

const time = (micros) => (micros < 1000 ? `${micros.toPrecision(3)} µs` : `${(micros / 1000).toPrecision(3)} ms`)

export const table = (title, ...columns) =>
  console.log(`\n### ${title}\n\n| ${columns.join(" | ")} |\n|${" --- |".repeat(columns.length)}`)
export const row = (...cells) => console.log(`| ${cells.join(" | ")} |`)

export const peerTable = (title) => table(title, "Work", "Ours", "Peer", "Peer's time", "Our speed")
export const peerRow = (work, ours, peer, theirs) =>
  row(work, time(ours), peer, time(theirs), `${(theirs / ours).toFixed(2)}×`)

export const growthTable = (title, small, large) => table(title, "Work", small, large, "Time ratio")
export const growthRow = (work, [small, large]) => row(work, time(small), time(large), `${(large / small).toFixed(2)}×`)

export const timeRow = (work, micros) => row(work, time(micros))

const scope = Scope.makeUnsafe()
const folder = mkdtempSync(join(tmpdir(), "approvals-bench-"))
let files = 0

export const newPath = () => join(folder, `${++files}.db`)

/** Builds a Layer for the rest of the run, and gives a function that runs Effects on it. */
export const runnerFor = async (layer) =>
  Effect.runPromiseWith(await Effect.runPromise(Layer.buildWithScope(layer, scope)))

/** Gives a function that runs SQL beside the library. */
export const rawRunner = async ({ path, schema, url }) => {
  const run = await runnerFor(
    url === undefined
      ? SqliteClient.layer({ filename: path, disableWAL: true })
      : PgClient.layer({ url: Redacted.make(url), startupParameters: { search_path: schema } })
  )
  return (statement) => run(SqlClient.SqlClient.use((sql) => sql.unsafe(statement)))
}

export const cleanUp = async () => {
  await Effect.runPromise(Scope.close(scope, Exit.void))
  rmSync(folder, { recursive: true })
}

/** A contender that runs `use` on each of the items that `prepare` makes. */
export const inEffect =
  (run, prepare, use, concurrency = 1) =>
  async (count) => {
    const items = await run(Effect.replicateEffect(prepare, count))
    return () => run(Effect.forEach(items, use, { concurrency, discard: true }))
  }

/** The same for synchronous code outside Effect. */
export const inPlainCode = (prepare, use) => (count) => {
  const items = Array.from({ length: count }, prepare)
  return () => {
    for (const item of items) use(item)
  }
}

/** Text as it arrives from a socket: flat, and with no hash cached. */
export const received = (text) => Buffer.from(text).toString()
