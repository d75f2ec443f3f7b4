import { Effect } from "effect"
import { ApprovalTool } from "effect-approvals/ai"
import { person, Refund } from "../support/fixtures.ts"

/** A gated tool that notes the requests it announces and the inputs it runs on. */
export const gatedRefund = (overrides) => {
  const [requests, runs] = [[], []]
  const proposal = { requester: person("agent"), expiresIn: "1 day" }
  const options = {
    request: ({ order }) => ({ ...proposal, key: order }),
    onRequest: (request) =>
      Effect.andThen(
        Effect.yieldNow,
        Effect.sync(() => requests.push(request))
      ),
    ...overrides
  }
  const gate = ApprovalTool.make(Refund, options, (input) => Effect.sync(() => runs.push(input) && "paid"))
  return { gate, options, proposal, requests, runs }
}
