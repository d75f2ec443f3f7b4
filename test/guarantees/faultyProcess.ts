// A process that works, and also opens, votes, edits, denies, cancels and revokes at random. It logs outside the database.
import { Effect, Random } from "effect"
import { createApprovals, defineTool } from "effect-approvals/promise"
import { appendFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import { z } from "zod"
import { asAgent, finance, lead, shopConfig } from "../support/promiseShop.ts"

const { database, file, seed, startedAt } = JSON.parse(process.argv[2])
const log = (entry) => appendFileSync(file, `${JSON.stringify(entry)}\n`)
const random = Effect.runSync(Random.withSeed(Random.Random, seed ?? 0))
const pick = (items) => items[Math.floor(random.nextDoubleUnsafe() * items.length)]

const tools = ["pay", "ship"].map((name) =>
  defineTool({
    name,
    input: z.object({ order: z.string(), cents: z.int() }),
    actionClass: "refund",
    editable: ["cents"],
    key: ({ order }) => `${name}/${order}`,
    idempotent: name === "ship",
    run: async (input, { idempotencyKey, requestId }) => {
      log({ kind: "run", tool: name, id: requestId, input, idempotencyKey })
      await setTimeout(pick([0, 5, 50]))
      if (seed !== undefined && pick([true, false, false, false, false])) throw new Error("timed out")
    }
  })
)
const onEvent = ({ event, id }) => log({ kind: "event", id, event: event.event })
const { config } = shopConfig({ database, tools, onEvent, unknownAfter: "2 seconds" })

let approvals
while (!(approvals = await createApprovals(config).catch(() => undefined))) await setTimeout(100)

// Every process works on the same few orders and people, which move on with time.
const recent = (millis) => Math.floor((Date.now() - startedAt) / millis) - pick([0, 1])
const someLead = () => ({ id: `lead-${recent(700)}`, roles: [lead] })

const approve = async (id, reviewer) => {
  log({ kind: "trying", id, by: reviewer.id })
  await approvals.approve(id, reviewer)
  log({ kind: "approved", id, by: reviewer.id })
}
const stopped = ({ request, state }) => state !== "expired" && log({ kind: "stopped", id: request.id })
const moves = [
  ...Array(8).fill((id) => approve(id, someLead())),
  ...Array(8).fill((id) => approve(id, { id: "finance", roles: [finance] })),
  (id) => approvals.deny(id, someLead()).then(stopped),
  (id) => approvals.cancel(id).then(stopped),
  async (id) => {
    const [reviewer, cents] = [someLead(), pick([1, 2, 3])]
    log({ kind: "trying", id, by: reviewer.id, cents })
    const { request } = await approvals.edit(id, reviewer, { cents })
    log({ kind: "approved", id: request.id, by: reviewer.id })
  },
  async () => {
    if (pick([true, true, true, false])) return
    const { id } = someLead()
    await approvals.revoke({ id }, { by: { id: "operator" } })
    log({ kind: "revoked", by: id })
  }
]

const act = async () => {
  const { requestId } = await approvals.call(pick(tools), { order: `${recent(250)}`, cents: 5000 }, asAgent)
  if (requestId === undefined) return setTimeout(50)
  log({ kind: "opened", id: requestId })
  await pick(moves)(requestId)
}

// Without a seed, it only works.
for (let callers = 0; seed !== undefined && callers < 3; callers++) {
  void (async () => {
    for (;;) await act().catch((error) => error._tag ?? log({ kind: "defect", error: error.stack }))
  })()
}
