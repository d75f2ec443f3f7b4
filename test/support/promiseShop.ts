// The same shop through the Promise API. It imports nothing from Effect.
import { createApprovals, defineTool } from "effect-approvals/promise"
import { z } from "zod"

export const [lead, finance] = ["role:org.example/lead", "role:org.example/finance"]
export const people = {
  lead: { id: "lead-1", name: "Lead one", roles: [lead] },
  finance: { id: "finance-1", name: "Finance one", roles: [finance] },
  agent: { id: "agent", name: "Support agent", roles: [lead] },
  outsider: { id: "lead-9", roles: [lead], tenant: "globex" }
}
export const asAgent = { requester: { id: "agent", name: "Support agent" } }

export const shopConfig = (options, toolOptions) => {
  const runs = []
  const refund = defineTool({
    name: "refund",
    description: "Pays an order back.",
    input: z.object({
      order: z.string().trim(),
      cents: z.int().min(1).default(5000).describe("The amount"),
      note: z.string().optional(),
      urgent: z.boolean().optional(),
      extra: z.json().optional()
    }),
    editable: ["cents", "note", "urgent", "extra"],
    key: ({ order }) => `refund/${order}`,
    run: async (input) => ({ payment: runs.push(input) }),
    ...toolOptions
  })
  const config = {
    secret: "07".repeat(32),
    policies: [{ actionClass: "refund", groups: [{ roles: [lead] }, { roles: [finance] }] }],
    tools: [refund],
    reviewUrl: "https://shop.example.org/approvals",
    authenticate: async (request) => people[/who=(\w+)/.exec(request.headers.get("cookie"))?.[1]],
    ...options
  }
  return { config, refund, runs }
}

export const openShop = async (options, toolOptions) => {
  const shop = shopConfig(options, toolOptions)
  const approvals = await createApprovals(shop.config)
  return {
    ...shop,
    approvals,
    ask: (input, caller) => approvals.call(shop.refund, { order: "A-1009", ...input }, { ...asAgent, ...caller }),
    approveBoth: async (id) => (await approvals.approve(id, people.lead), approvals.approve(id, people.finance)),
    [Symbol.asyncDispose]: approvals.close
  }
}
