/**
 * Puts an approval request in front of an agent's tool.
 *
 * It never reads the conversation's history, which `needsApproval` trusts and a client can forge or send twice.
 *
 * @module
 */
import type { Action } from "../action/Action.ts"
import type * as ApprovalLedger from "../request/ApprovalLedger.ts"
import { makeTool } from "./internal/makeTool.ts"
import type { ApprovalTool, Options } from "./internal/Tool.ts"

export type { ApprovalTool, Callable, CallOptions, Options, Outage, Proposal, Runnable } from "./internal/Tool.ts"

/**
 * Wraps a handler so that it runs once, on the approved input only.
 *
 * @example
 * ```ts
 * import { Effect, Schema } from "effect"
 * import { Action, ApprovalLedger } from "effect-approvals"
 * import { ApprovalTool, ToolResult } from "effect-approvals/ai"
 * import { Tool, Toolkit } from "effect/ai"
 *
 * const parameters = Schema.Struct({ order: Schema.String, cents: Schema.Int })
 *
 * const refund = ApprovalTool.make(
 *   Action.define("refund", parameters),
 *   { request: ({ order }) => ({ key: `refund/${order}`, requester: { id: "support-agent" }, expiresIn: "3 days" }) },
 *   ({ cents }) => Effect.succeed(`refunded ${cents}`)
 * )
 *
 * const success = ToolResult.schema(Schema.String)
 * const kit = Toolkit.make(Tool.make("refund", { parameters, success, dependencies: [ApprovalLedger.ApprovalLedger] }))
 * const Handlers = kit.toLayer({ refund: refund.call })
 * ```
 */
export const make: <Input, A, E, R, E1 = never, R1 = never, E2 = never, R2 = never>(
  action: Action<Input>,
  options: Options<Input, E1, R1, E2, R2, NoInfer<A>, NoInfer<E>>,
  handler: ApprovalLedger.Handler<Input, A, E, R>
) => ApprovalTool<Input, A, E, R, E1 | E2, R1 | R2> = makeTool
