import { ApprovalWrongState, verifyEvidence } from "effect-approvals/promise"
import { setTimeout } from "node:timers/promises"
import { inspect } from "node:util"
import { expect, it, onTestFinished } from "vitest"
import { run } from "../support/children.ts"
import { onEachEngine, sqlitePlace } from "../support/engines.ts"
import { asAgent, openShop, people, shopConfig } from "../support/promiseShop.ts"

const open = async (database, options, toolOptions) => {
  const shop = await openShop({ database, ...options }, toolOptions)
  onTestFinished(shop.approvals.close)
  return shop
}

onEachEngine("createApprovals", (newPlace) => {
  it("runs a zod tool once, with its defaults and trims, after two approvals, and proves it", async () => {
    const seen = []
    const { approvals, approveBoth, ask, runs } = await open(newPlace(), {
      onEvent: async ({ event }) => seen.push(event.event)
    })
    const { requestId, status } = await ask({ order: " A-1009 " }, { context: { summary: "Broken" } })
    expect([status, (await approvals.inbox(people.lead)).items.length]).toEqual(["pending", 1])
    await approveBoth(requestId)
    await expect.poll(() => seen.at(-1)).toBe("succeeded")
    expect(await ask()).toMatchObject({ status: "already_executed", result: { payment: 1 } })
    expect(runs).toEqual([{ order: "A-1009", cents: 5000 }])
    expect((await verifyEvidence(await approvals.evidence(requestId), await approvals.publicKeys())).verdict).toBe(
      "approved_by_people"
    )
  })

  it("cancels the request of a call that is aborted, and opens none for one that was", async () => {
    const { approvals, ask } = await open(newPlace())
    await expect(ask({}, { signal: AbortSignal.abort("early") })).rejects.toBe("early")
    expect((await approvals.list()).items).toEqual([])
    const controller = new AbortController()
    const call = ask({}, { signal: controller.signal, wait: "1 minute" })
    await expect.poll(async () => (await approvals.list()).items.length).toBe(1)
    controller.abort("stop")
    await expect(call).rejects.toBe("stop")
    expect((await approvals.list()).items).toMatchObject([{ state: "cancelled", cause: "abandoned" }])
  })

  it("waits at close for a handler that a call is running, and records its outcome", async () => {
    const [place, started] = [newPlace(), Promise.withResolvers()]
    const { approvals, approveBoth, ask } = await open(
      place,
      { worker: false },
      { run: () => (started.resolve(), setTimeout(100, "paid")) }
    )
    const { requestId } = await ask()
    await approveBoth(requestId)
    const call = ask().catch(() => {})
    await Promise.all([started.promise.then(approvals.close), call])
    await expect(approvals.status(requestId)).rejects.toMatchObject({ reason: { _tag: "Closed" } })
    expect((await (await open(place)).approvals.details(requestId)).result).toBe("paid")
  })
})

it("rejects with the tagged errors, and answers what a model should hear", async () => {
  const { approvals, ask } = await open(sqlitePlace().path)
  const { requestId } = await ask()
  await approvals.deny(requestId, people.lead)
  await expect(approvals.approve(requestId, people.finance)).rejects.toBeInstanceOf(ApprovalWrongState)
  await expect(approvals.call(shopConfig().refund, {}, asAgent)).rejects.toMatchObject({ field: "tool" })
  expect(await ask({ cent: 1 })).toMatchObject({ status: "refused", code: "invalid_input" })
  expect(await ask({}, { tenent: "acme" })).toMatchObject({ status: "refused", code: "unknown_option" })
  expect(inspect(approvals, { depth: 9 }) + JSON.stringify(approvals)).not.toContain("0707")
})

it.each([
  [{ policies: [] }, {}, "unknown_action_class"],
  [{ secret: "" }, {}, "invalid_secret"],
  [{ database: undefined }, {}, "invalid_options"],
  [{ database: "mysql://localhost" }, {}, "invalid_url"],
  [{ onEvnt: () => {} }, {}, "unknown_option"],
  [{ reviewUrl: "/approvals" }, {}, "invalid_review_url"],
  [{ worker: false }, { idempotant: true }, "invalid_options"],
  [{}, { key: undefined }, "invalid_options"],
  [{}, { run: undefined }, "invalid_options"],
  [{}, { input: {} }, "invalid_options"]
])("fails at start-up on %j with a tool of %j", async (options, toolOptions, code) => {
  await expect(open(sqlitePlace(), options, toolOptions)).rejects.toMatchObject({ code })
})

it("logs to stderr only, and lets the process end after close", async () => {
  const script = `
    import { openShop } from "./test/support/promiseShop.ts"
    const { approvals, approveBoth, ask } = await openShop({ database: process.argv[1] }, { run: () => Promise.reject(new Error("marker")) })
    await approveBoth((await ask()).requestId)
    await ask({}, { wait: "5 seconds" })
    await approvals.close()`
  const { stderr, stdout } = await run(process.execPath, ["--input-type=module", "--eval", script, sqlitePlace().path])
  expect([stdout, stderr.includes("did not succeed"), stderr.includes("marker")]).toEqual(["", true, false])
})
