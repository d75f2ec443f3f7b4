// A gated tool in the OpenAI Agents SDK.
import { Agent, run, setTracingDisabled, tool } from "@openai/agents"
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing"
import { approvals, refund } from "./shared/promiseShop.ts"
import { caller, play } from "./shared/story.ts"

const gated = tool({
  name: refund.name,
  description: refund.description,
  parameters: refund.input,
  execute: (input, _context, details) => approvals.call(refund, input, { ...caller, signal: details?.signal })
})

// Tracing would send the run to OpenAI.
setTracingDisabled(true)

await play(approvals, async (input) => {
  const model = new ScriptedModel([[functionCall("refund", input, { callId: "call-1" })], [assistantMessage("Asked.")]])
  const { newItems } = await run(new Agent({ name: "support", model, tools: [gated] }), "Refund my order.")
  return JSON.stringify(newItems.find((item) => item.type === "tool_call_output_item")?.output)
})
await approvals.close()
