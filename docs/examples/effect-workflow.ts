// A gated step in effect/workflow. An Activity that is killed midway runs again; the action inside it does not.
import { Effect, Layer, Schema } from "effect"
import { ToolResult } from "effect-approvals/ai"
import { Activity, Workflow, WorkflowEngine } from "effect/workflow"
import { desk, refund, RefundInput, runtime } from "./shared/effectShop.ts"
import { play } from "./shared/story.ts"

const success = ToolResult.schema(Schema.String)
const Turn = Workflow.make("Turn", {
  payload: { turn: Schema.Int, input: RefundInput },
  success,
  idempotencyKey: ({ turn }) => String(turn)
})

// Interrupting the workflow is the call's abort signal.
const Steps = Turn.toLayer(({ input }) => Activity.make({ name: "refund", success, execute: refund.call(input) }))

let turns = 0
await play(desk, (input) =>
  Turn.execute({ turn: ++turns, input }).pipe(
    Effect.map((answer) => JSON.stringify(answer)),
    Effect.provide(Layer.provideMerge(Steps, WorkflowEngine.layerMemory)),
    runtime.runPromise
  )
)
await runtime.dispose()
