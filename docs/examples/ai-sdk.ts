// A gated tool in the Vercel AI SDK. The SDK's own tool approval is not used: it trusts the history that a client sends.
import { generateText, tool } from "ai"
import { MockLanguageModelV4 } from "ai/test"
import { approvals, refund } from "./shared/promiseShop.ts"
import { caller, play } from "./shared/story.ts"

const gated = tool({
  description: refund.description,
  inputSchema: refund.input,
  execute: (input, { abortSignal }) => approvals.call(refund, input, { ...caller, signal: abortSignal })
})

await play(approvals, async (input) => {
  const model = new MockLanguageModelV4({
    doGenerate: {
      content: [{ type: "tool-call", toolCallId: "call-1", toolName: "refund", input: JSON.stringify(input) }],
      finishReason: { unified: "tool-calls", raw: undefined },
      usage: {
        inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 0, text: 0, reasoning: 0 }
      },
      warnings: []
    }
  })
  const { staticToolResults } = await generateText({ model, tools: { refund: gated }, prompt: "Refund my order." })
  return JSON.stringify(staticToolResults[0]?.output)
})
await approvals.close()
