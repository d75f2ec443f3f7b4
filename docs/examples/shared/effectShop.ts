// The refund tool and its approvals, as Layers.
import { Effect, Layer, ManagedRuntime, Schema } from "effect"
import { Action, Approvals, ApprovalWorker, Review } from "effect-approvals"
import { ApprovalTool } from "effect-approvals/ai"
import { SqliteDatabase } from "effect-approvals/sqlite"
import { caller, database, type Desk, didNothing, pay, policies, reviewUrl, secret } from "./story.ts"

export const RefundInput = Schema.Struct({ order: Schema.String, cents: Schema.Int })
const Refund = Action.define("refund", RefundInput, { description: "Refunds an order, once a person has approved." })

export const refund = ApprovalTool.make(
  Refund,
  {
    request: ({ order }) => ({ key: `refund/${order}`, ...caller, expiresIn: "1 day" }),
    idempotent: true,
    didNothing
  },
  ({ cents }, { idempotencyKey }) =>
    Effect.tryPromise({ try: () => pay(cents, idempotencyKey), catch: (error) => error })
)

export const Shop = ApprovalWorker.layer({ tools: [refund] }).pipe(
  Layer.provideMerge(Approvals.layer({ secret, policies, actions: [Refund], reviewUrl })),
  Layer.provide(SqliteDatabase.layer({ path: database }))
)

export const runtime = ManagedRuntime.make(Shop)

export const desk: Desk = {
  approve: (...decision) => runtime.runPromise(Review.approve(...decision)),
  deny: (...decision) => runtime.runPromise(Review.deny(...decision))
}
