/** A gated call over MCP, whichever server carries it. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { CallOptions } from "../../ai/ApprovalTool.ts"
import type { ToolResult } from "../../ai/ToolResult.ts"

const REVIEW = "review"

/** Time in the prompt may count against a client's 60 seconds, so the wait after it is well short of that. */
const WAIT_AFTER_PROMPT = "20 seconds"

export const promptFor = (url: string): { readonly mode: "url"; readonly message: string; readonly url: string } => ({
  mode: "url",
  message: "This action needs approval before it runs. Open the page to review it.",
  url
})

export const supportsUrls = (capabilities: unknown): boolean =>
  Predicate.hasProperty(capabilities, "elicitation") &&
  Predicate.hasProperty(capabilities.elicitation, "url") &&
  Boolean(capabilities.elicitation.url)

/** An "accept" proves nothing, and only starts a wait. The decision is always read from the ledger. */
export const afterPrompt = (response: unknown): CallOptions => ({
  wait: Predicate.hasProperty(response, "action") && response.action === "accept" ? WAIT_AFTER_PROMPT : "0 millis",
  continuesOpeningCall: true
})

export type TextResult = { content: [{ type: "text"; text: string }]; isError: boolean }

export const toTextResult = (answer: ToolResult<unknown>): TextResult => ({
  content: [
    {
      type: "text",
      text: JSON.stringify(answer, (_, value: unknown) => (typeof value === "bigint" ? String(value) : value))
    }
  ],
  isError: answer.status === "refused" || answer.status === "unavailable"
})

type InputRequests = Record<string, { method: "elicitation/create"; params: ReturnType<typeof promptFor> }>

/** One round of a call whose prompt is an answer, after which the client calls again. Only the call that opens a request prompts. */
export const round = Effect.fnUntraced(function* <E, R>(
  call: (options: CallOptions) => Effect.Effect<ToolResult<unknown>, E, R>,
  client: { readonly capabilities: unknown; readonly inputResponses: Readonly<Record<string, unknown>> | undefined }
): Effect.fn.Return<
  TextResult | { readonly inputRequests: InputRequests; readonly requestId: string; readonly url: string },
  E,
  R
> {
  const response = client.inputResponses?.[REVIEW]
  if (response !== undefined || !supportsUrls(client.capabilities)) {
    return toTextResult(yield* call(response === undefined ? {} : afterPrompt(response)))
  }
  let hasOpened = false
  const answer = yield* call({ wait: "0 millis", onOpen: () => (hasOpened = true) })
  return hasOpened && answer.status === "pending" && answer.url !== undefined
    ? {
        inputRequests: { [REVIEW]: { method: "elicitation/create", params: promptFor(answer.url) } },
        requestId: answer.requestId,
        url: answer.url
      }
    : toTextResult(answer)
})
