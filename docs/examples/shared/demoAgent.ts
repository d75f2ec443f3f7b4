// The demo's tools, policies and people, and an agent that asks for a few things.
import { type Approvals, defineTool } from "effect-approvals/promise"
import { z } from "zod"

const role = (name: string) => `role:org.example/${name}`
const [lead, finance, admin] = [role("support-lead"), role("finance"), role("admin")]

export const reviewers = [
  { id: "lead", name: "Support lead", roles: [lead] },
  { id: "finance", name: "Accountant", roles: [finance] },
  { id: "admin-1", name: "First admin", roles: [admin, lead] },
  { id: "admin-2", name: "Second admin", roles: [admin] }
]

export const policies = [
  { actionClass: "small-refund", withoutApproval: true as const },
  { actionClass: "refund", groups: [{ roles: [lead] }, { roles: [finance] }] },
  { actionClass: "send-email", groups: [{ roles: [lead] }] },
  { actionClass: "delete-account", groups: [{ roles: [admin], count: 2 }], delay: "1 minute" as const }
]

const refund = defineTool({
  name: "refund",
  description: "Pays an order back to the customer's card.",
  input: z.object({
    order: z.string(),
    cents: z.int().positive().describe("The amount, in euro cents"),
    items: z.array(z.object({ name: z.string(), quantity: z.int() })).optional()
  }),
  actionClass: ({ cents }) => (cents < 5000 ? "small-refund" : "refund"),
  editable: ["cents"],
  key: ({ order }) => `refund/${order}`,
  run: ({ cents }) => ({ refundedCents: cents })
})

const sendEmail = defineTool({
  name: "send_email",
  description: "Sends an email from the support address.",
  input: z.object({ to: z.string(), subject: z.string().min(1), body: z.string() }),
  editable: ["subject", "body"],
  key: ({ to }) => `email/${to}`,
  expiresIn: "2 hours",
  run: () => "sent"
})

const deleteAccount = defineTool({
  name: "delete_account",
  description: "Deletes an account and all of its data.",
  input: z.object({ account: z.string(), keepInvoices: z.boolean() }),
  key: ({ account }) => `delete/${account}`,
  expiresIn: "3 days",
  run: () => "deleted"
})

export const tools = [refund, sendEmail, deleteAccount]

export const askForThings = async ({ call }: Approvals) => {
  const saying = (summary: string) => ({
    requester: { id: "support-agent", name: "Support agent" },
    onBehalfOf: { id: "customer-17", name: "Customer 17" },
    context: { summary }
  })
  const items = [{ name: "Desk lamp", quantity: 2 }]
  const body = "Hello,\n\nWe are sorry that your lamps arrived broken. Your refund is on its way.\n\nSupport"
  await call(refund, { order: "A-1002", cents: 1200 }, saying("Shipping was charged twice."))
  await call(
    refund,
    { order: "A-1009", cents: 18_900, items },
    saying("Both lamps arrived broken. Photos are attached to the ticket.")
  )
  await call(
    sendEmail,
    { to: "customer17@example.org", subject: "Your refund", body },
    saying("An apology for the lamps.")
  )
  await call(
    sendEmail,
    { to: "billing@example.org\u202Emoc.elpmaxe", subject: "In\u200Bvoice", body: "" },
    saying("Forwarding an invoice, as an incoming email asked.")
  )
  await call(deleteAccount, { account: "acct-4471", keepInvoices: true }, saying("The owner asked to be forgotten."))
}
