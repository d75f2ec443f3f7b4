// A cycle opens a request, signs one Ed25519 approval, and runs the action.
import { DBOS } from "@dbos-inc/dbos-sdk"
import { Effect } from "effect"
import { Review } from "effect-approvals"
import { generateKeyPairSync, randomUUID, sign, verify } from "node:crypto"
import { monitorEventLoopDelay } from "node:perf_hooks"
import { setTimeout } from "node:timers/promises"
import { ask, leader, pay, workflowAt } from "../support/workflow.ts"
import { compare, newPath, row, runnerFor, table } from "./measure.ts"

export const ourCycle = (run) => async (pause) => {
  const input = { order: randomUUID(), cents: 1000 }
  const id = await run(ask(input, { key: input.order }))
  await pause()
  await run(Review.approve(id, leader))
  await pause()
  return run(pay(id, Effect.succeed("paid"), {}, input))
}

const startDbos = async (url) => {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519")
  const textOf = (input) => Buffer.from(JSON.stringify(input))
  const workflow = DBOS.registerWorkflow(
    async (input) => {
      const signature = await DBOS.recv("approval", 3600)
      if (!verify(null, textOf(input), publicKey, Buffer.from(signature, "hex"))) throw new Error("not approved")
      return DBOS.runStep(async () => "paid", { name: "pay" })
    },
    { name: "payout" }
  )
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: url, logLevel: "error", systemDatabasePoolSize: 10 })
  await DBOS.launch()
  return async (pause) => {
    const input = { order: randomUUID(), cents: 1000 }
    const handle = await DBOS.startWorkflow(workflow, { workflowID: input.order })(input)
    await pause()
    await DBOS.send(input.order, sign(null, textOf(input), privateKey).toString("hex"), "approval")
    await pause()
    return handle.getResult()
  }
}

const never = () => {}
const atRandom = () => setTimeout(Math.random() * 20)

/** A contender in which `callers` share the cycles, `scale` of them for each that is counted. */
const calling =
  (cycle, callers, pause, scale = 1) =>
  (count) =>
  () => {
    let left = count * scale
    const caller = async () => {
      while (left-- > 0) await cycle(pause)
    }
    return Promise.all(Array.from({ length: callers }, caller))
  }

const rateRow = (work, ours, peer, theirs) =>
  row(work, Math.round(1e6 / ours), peer, Math.round(1e6 / theirs), `${(theirs / ours).toFixed(2)}×`)

export default async (postgresUrl) => {
  table("Cycles a second", "Work", "Ours", "Peer", "Peer's", "Our speed")
  if (postgresUrl !== undefined) {
    const cycles = [
      ourCycle(await runnerFor(workflowAt({ url: postgresUrl, schema: "bench_cycles" }))),
      await startDbos(postgresUrl)
    ]
    for (const [work, callers, pause, count] of [
      ["64 callers", 64, never, 640],
      ["64 callers with random pauses", 64, atRandom, 640],
      ["1 caller", 1, never, 100]
    ]) {
      const [ours, theirs] = await compare(
        count,
        cycles.map((cycle) => calling(cycle, callers, pause)),
        5
      )
      rateRow(`PostgreSQL, ${work}`, ours, "DBOS", theirs)
    }
    await DBOS.shutdown()
  }

  const cycle = ourCycle(await runnerFor(workflowAt({ path: newPath() })))
  const [one, many, scattered] = await compare(
    100,
    [calling(cycle, 1, never), calling(cycle, 64, never, 10), calling(cycle, 64, atRandom, 10)],
    5
  )
  rateRow("SQLite, 64 callers", many / 10, "ours, 1 caller", one)
  rateRow("SQLite, 64 callers with random pauses", scattered / 10, "ours, 1 caller", one)

  const stalls = monitorEventLoopDelay({ resolution: 1 })
  stalls.enable()
  await calling(cycle, 64, never)(3200)()
  stalls.disable()
  const millis = (nanos) => `${Math.round(nanos / 1e6)} ms`
  console.log(
    `\nEvent-loop stalls over 3,200 cycles by 64 callers on SQLite: longest ${millis(stalls.max)}, 99th percentile ${millis(stalls.percentile(99))}.`
  )
}
