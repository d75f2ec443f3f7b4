// A gated tool in effect/ai. Interrupting the call is its abort signal.
import { Effect, Schema, Stream } from "effect"
import { ApprovalLedger } from "effect-approvals"
import { ToolResult } from "effect-approvals/ai"
import { LanguageModel, Tool, Toolkit } from "effect/ai"
import { desk, refund, RefundInput, runtime } from "./shared/effectShop.ts"
import { play } from "./shared/story.ts"

const toolkit = Toolkit.make(
  Tool.make("refund", {
    description: refund.action.description,
    parameters: RefundInput,
    success: ToolResult.schema(Schema.String),
    dependencies: [ApprovalLedger.ApprovalLedger]
  })
)
const Handlers = toolkit.toLayer({ refund: refund.call })

await play(desk, (params) => {
  const scriptedModel = LanguageModel.make({
    generateText: () => Effect.succeed([{ type: "tool-call", id: "call-1", name: "refund", params }]),
    streamText: () => Stream.empty
  })
  return LanguageModel.generateText({ prompt: "Refund my order.", toolkit }).pipe(
    Effect.map(({ toolResults }) => JSON.stringify(toolResults[0]?.result)),
    Effect.provide(Handlers),
    Effect.provideServiceEffect(LanguageModel.LanguageModel, scriptedModel),
    runtime.runPromise
  )
})
await runtime.dispose()
