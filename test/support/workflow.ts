// A small shop's actions, policies and people, for tests of the whole workflow.
import { Effect, Layer, Schema } from "effect"
import { Action, ApprovalLedger, Approvals, Review } from "effect-approvals"
import { setTimeout } from "node:timers/promises"
import { databaseAt, finance, role } from "./fixtures.ts"
import { ApprovalTool } from "effect-approvals/ai"

export const secret = Buffer.alloc(32, 7)
export const lead = role("lead")
export const reviewUrl = "https://shop.example.org/approvals"

export const Payout = Action.define(
  "payout",
  Schema.Struct({ order: Schema.String, cents: Schema.Int, note: Schema.optional(Schema.String) }),
  {
    actionClass: ({ cents }) => (cents < 100 ? "tiny" : cents < 5000 ? "small" : "large"),
    description: "Pays an order back.",
    editable: ["cents", "note"]
  }
)
export const payout = { order: "A-1009", cents: 5000 }

export const policies = [
  { actionClass: "tiny", withoutApproval: true },
  { actionClass: "small", groups: [{ roles: [lead] }] },
  { actionClass: "large", groups: [{ roles: [lead] }, { roles: [finance] }] }
]
export const withPolicy = (policy) => [
  ...policies.filter(({ actionClass }) => actionClass !== policy.actionClass),
  policy
]

export const agent = { id: "agent", name: "Support agent" }
export const operator = { id: "operator" }
export const leader = { id: "lead-1", name: "Lead one", roles: [lead] }
export const accountant = { id: "finance-1", name: "Finance one", roles: [finance] }

export const workflowAt = (place, options) =>
  Layer.provide(Approvals.layer({ secret, policies, actions: [Payout], reviewUrl, ...options }), databaseAt(place))

export const ask = (input, options) =>
  Effect.map(
    ApprovalLedger.open(Payout, { ...payout, ...input }, { requester: agent, expiresIn: "1 day", ...options }),
    ({ id }) => id
  )

export const approveBoth = (id, tenant) =>
  Effect.andThen(Review.approve(id, { ...leader, tenant }), Review.approve(id, { ...accountant, tenant }))

export const approved = (input, options) => Effect.tap(ask(input, options), (id) => approveBoth(id, options?.tenant))

export const pay = (id, handler = Effect.succeed("paid"), options = {}, input = {}) =>
  ApprovalLedger.execute(Payout, { ...payout, ...input }, id, () => handler, options)

export const state = (id) => Effect.map(ApprovalLedger.status(id), (status) => status.state)
export const events = (id) => Effect.map(ApprovalLedger.history(id), (history) => history.map(({ event }) => event))
export const idsIn = (page) => Effect.map(page, ({ items }) => items.map(({ request }) => request.id))

export const pause = (millis) => Effect.promise(() => setTimeout(millis))

/** Waits on the real clock. The test's own time limit ends it. */
export const until = Effect.fnUntraced(function* (check) {
  while (!(yield* Effect.isEffect(check) ? check : Effect.sync(check))) yield* pause(10)
})
export const reaches = (id, wanted) => until(Effect.map(state(id), (found) => found === wanted))

export const toolFor = (handler, options) =>
  ApprovalTool.make(
    Payout,
    { request: ({ order }) => ({ key: order, requester: agent, expiresIn: "1 day" }), ...options },
    handler
  )
