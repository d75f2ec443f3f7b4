// The refund tool and its approvals, without Effect.
import { createApprovals, defineTool } from "effect-approvals/promise"
import { z } from "zod"
import { database, didNothing, pay, policies, reviewUrl, secret } from "./story.ts"

export const refund = defineTool({
  name: "refund",
  description: "Refunds an order, once a person has approved.",
  input: z.object({ order: z.string(), cents: z.int() }),
  key: ({ order }) => `refund/${order}`,
  run: ({ cents }, { idempotencyKey }) => pay(cents, idempotencyKey),
  idempotent: true,
  didNothing
})

export const approvals = await createApprovals({ database, secret, policies, reviewUrl, tools: [refund] })
