// What every agent example goes through: one refund that is approved, and one that is denied.
import type { Review } from "effect-approvals"
import assert from "node:assert/strict"
import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"

const folder = mkdtempSync(join(tmpdir(), "approvals-"))
process.on("exit", () => rmSync(folder, { recursive: true }))

const finance = "role:org.example/finance"

// A server that an example starts as a child gets the first two from its parent.
export const database = process.env.APPROVALS_DATABASE ?? join(folder, "approvals.db")
export const secret = process.env.APPROVALS_SECRET ?? randomBytes(32).toString("hex")
export const policies = [{ actionClass: "refund", groups: [{ roles: [finance] }] }]
export const reviewUrl = "https://shop.example.org/approvals"

/** Take the person from your session, never from the model. Neither of these two can approve the request. */
export const caller = { requester: { id: "support-agent" }, onBehalfOf: { id: "customer-17" } }

export class CardDeclined extends Error {}

/** Only a refusal proves that no money moved. A time-out does not, so it leaves the outcome unknown. */
export const didNothing = (error: unknown): boolean => error instanceof CardDeclined

const payments = new Map<string, number>()

/** A payment provider that acts once for each idempotency key. */
export const pay = async (cents: number, idempotencyKey: string): Promise<string> => {
  payments.set(idempotencyKey, payments.get(idempotencyKey) ?? cents)
  return `refunded ${cents} cents`
}

export interface Desk {
  approve(id: string, reviewer: Review.Reviewer): Promise<unknown>
  deny(id: string, reviewer: Review.Reviewer, options: { reason: string }): Promise<unknown>
}

/** `ask` has the model call the tool, and gives the tool's answer as the model gets it, in JSON. */
export const play = async (desk: Desk, ask: (input: { order: string; cents: number }) => Promise<string>) => {
  const call = async (order: string): Promise<Record<string, string>> => JSON.parse(await ask({ order, cents: 5000 }))
  const reviewer = { id: "finance-1", roles: [finance] }

  const first = await call("A-1009")
  console.log(`The model asks to refund A-1009: ${first.status}.`)
  await desk.approve(first.requestId ?? "", reviewer)
  let done = await call("A-1009")
  while (done.state === "executing") done = await setTimeout(50).then(() => call("A-1009"))
  console.log(`Finance approves, and the model asks again: ${done.result}.`)

  const second = await call("A-2044")
  console.log(`The model asks to refund A-2044: ${second.status}.`)
  await desk.deny(second.requestId ?? "", reviewer, { reason: "Already refunded by hand" })
  const denied = await call("A-2044")
  console.log(`Finance denies, and the model asks again: ${denied.status}. ${denied.reason}.`)

  assert.deepEqual(
    [first.status, done.result, denied.status, denied.reason],
    ["pending", "refunded 5000 cents", "denied", "Already refunded by hand"]
  )
}
