// A gated tool in LangChain.
import { createAgent, FakeToolCallingModel, tool, ToolMessage } from "langchain"
import { approvals, refund } from "./shared/promiseShop.ts"
import { caller, play } from "./shared/story.ts"

const gated = tool((input, { signal }) => approvals.call(refund, input, { ...caller, signal }), {
  name: refund.name,
  description: refund.description,
  schema: refund.input
})

// Tracing would send the run to LangSmith.
process.env.LANGSMITH_TRACING = "false"

await play(approvals, async (args) => {
  const model = new FakeToolCallingModel({ toolCalls: [[{ id: "call-1", name: "refund", args }], []] })
  const { messages } = await createAgent({ model, tools: [gated] }).invoke({ messages: "Refund my order." })
  return messages.find((message) => ToolMessage.isInstance(message))?.text ?? ""
})
await approvals.close()
