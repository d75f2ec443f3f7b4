// Evaluating a quorum, and collecting on an empty database and on a full one.
import { Array as Arr, Effect } from "effect"
import { QuorumEvaluator } from "effect-approvals"
import { TestApprovals } from "effect-approvals/testing"
import { randomUUID } from "node:crypto"
import { authorize, collect, expected, finance, refundPolicy, role, servicesAt, support } from "../support/fixtures.ts"
import { compare, growthRow, growthTable, inEffect, newPath, rawRunner, runnerFor } from "./measure.ts"

const copies = (count, insert) =>
  `WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count}) ${insert}`

/** Makes one slot for real, then copies it under other keys. */
const fill = async (run, raw) => {
  await run(collect("model", [await run(authorize(finance)), await run(authorize(support))]))
  await raw(copies(100_000, "INSERT INTO approval_token_tombstones SELECT 'sha256:' || n FROM numbers"))
  await raw(
    copies(50_000, "INSERT INTO approval_slots SELECT 'sha256:' || n, seen_at, progress FROM numbers, approval_slots")
  )
}

export default async (postgresUrl) => {
  growthTable("Evaluating a quorum", "1,000 authorizations", "10,000")
  const run = await runnerFor(TestApprovals.layer())
  const authorizations = await run(Effect.replicateEffect(authorize(finance), 10_000))
  // Both sizes go through the same 10,000. One small set, repeated, would stay in the CPU's caches and predictors.
  const evaluating = (size, distinctRoles) => {
    const sets = Arr.chunksOf(authorizations, size)
    const { evaluate } = Effect.runSync(
      Effect.provide(QuorumEvaluator.QuorumEvaluator, QuorumEvaluator.layer([{ ...refundPolicy, distinctRoles }]))
    )
    const question = { ...expected, actionClass: "refund", requesterRole: role("agent") }
    let turn = 0
    return inEffect(
      run,
      Effect.sync(() => ({ ...question, authorizations: sets[turn++ % sets.length] })),
      evaluate
    )
  }
  for (const [name, distinctRoles] of [
    ["Each role counts once", true],
    ["Every approval counts", false]
  ]) {
    growthRow(name, await compare(20, [evaluating(1000, distinctRoles), evaluating(10_000, distinctRoles)]))
  }

  const engines = {
    SQLite: () => ({ path: newPath() }),
    ...(postgresUrl && { PostgreSQL: (schema) => ({ url: postgresUrl, schema }) })
  }
  growthTable("`QuorumStore.collect`", "From empty", "100,000 approvals")
  for (const [engine, placeFor] of Object.entries(engines)) {
    const places = [placeFor("bench_empty"), placeFor("bench_full")]
    const runs = [await runnerFor(servicesAt(places[0])), await runnerFor(servicesAt(places[1]))]
    await fill(runs[1], await rawRunner(places[1]))
    growthRow(
      engine,
      await compare(
        30,
        runs.map((run) => inEffect(run, authorize(finance), (one) => collect(randomUUID(), [one])))
      )
    )
  }
}
