/**
 * A server's rule for tool calls: each needs a receipt for this client, and each decision is audited.
 *
 * @module
 */
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import type { ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Argument, Setting } from "../core/internal/Check.ts"
import { sha256 } from "../core/internal/crypto.ts"
import * as Format from "../core/internal/Format.ts"
import { ConsentAuditUnavailable } from "./ConsentError.ts"
import type * as ConsentReceipt from "./ConsentReceipt.ts"
import { ConsentVerifier, type VerifyError } from "./ConsentVerifier.ts"
import { claimedText } from "./internal/call.ts"
import { orInvalidReceipt } from "./internal/Receipt.ts"

/** The resource and scope that a tool's receipts must name. */
export interface Target {
  /** By default `openmed://mcp`, as in OpenMed's server. */
  readonly resource?: string | undefined
  /** By default `mcp:state-changing`. */
  readonly scope?: string | undefined
}

/** Everything here comes from the policy's own settings or from a verified receipt. */
export interface AuditRecord {
  readonly decision: "allowed" | "denied"
  readonly code: "verified" | VerifyError["code"]
  /** Unix seconds. */
  readonly at: number
  readonly client: string
  /** `undefined` in a denial of a tool that is neither listed nor known, since that name is only the caller's word. */
  readonly tool: string | undefined
  readonly resource: string
  readonly scope: string
  /** The digest that the nonce store holds for the receipt. `undefined` in a denial. */
  readonly receiptDigest: string | undefined
}

export interface Options<R = never> extends Target {
  /** The client that receipts must name. */
  readonly client: string
  /** Targets by tool name. A tool that is not here has the policy's own target, and still needs a receipt. */
  readonly tools?: Readonly<Record<string, Target>> | undefined
  /** Gets one record for each decision, before the tool runs. If it fails, the call is denied. */
  readonly audit?: ((record: AuditRecord) => Effect.Effect<unknown, unknown, R>) | undefined
}

export interface ToolCall {
  readonly tool: string
  readonly arguments: unknown
  /** Whatever the client sent as its receipt, if anything. */
  readonly receipt?: unknown
  /** Says that `tool` names one of the server's own tools, so that a denial's record may show it. */
  readonly isKnownTool?: boolean | undefined
}

export type AuthorizeError = VerifyError | ConsentAuditUnavailable

/** The service. Build it with {@link layer}. */
export class ConsentPolicy extends Context.Service<
  ConsentPolicy,
  { readonly authorize: (call: ToolCall) => Effect.Effect<ConsentReceipt.ConsentReceipt, AuthorizeError> }
>()("effect-approvals/ConsentPolicy") {}

type Resolved = Pick<ConsentReceipt.Call, "resource" | "scope">

const readTarget = (target: Target, fallback: Resolved): Resolved => ({
  resource: Setting.optional(Format.identifier, target.resource, "resource") ?? fallback.resource,
  scope: Setting.optional(Format.identifier, target.scope, "scope") ?? fallback.scope
})

// A Map, a list or a bare scope would read as empty, and its tool would then take receipts for the default target.
const expectRecord = <A>(value: A): A =>
  Predicate.isObject(value) && !Predicate.isIterable(value) ? value : Setting.refuse("invalid_options", "tools")

const make = Effect.fnUntraced(function* <R>(options: Options<R>) {
  const { audit, client, fallback, targets } = yield* Setting.run(() => {
    Setting.only(options, ["client", "resource", "scope", "tools", "audit"])
    const own = readTarget(options, { resource: "openmed://mcp", scope: "mcp:state-changing" })
    const tools = Object.entries(expectRecord(options.tools ?? {}))
    Setting.optional(Format.callback, options.audit, "audit")
    return {
      audit: options.audit ?? (() => Effect.void),
      client: Setting.expect(Format.identifier, options.client, "client"),
      fallback: own,
      targets: new Map(
        tools.map(([tool, target]) => [
          tool,
          readTarget(Setting.only(expectRecord(target), ["resource", "scope"]), own)
        ])
      )
    }
  })
  const verifier = yield* ConsentVerifier
  const services = yield* Effect.context<R>()

  const report = (record: Omit<AuditRecord, "at" | "client">): Effect.Effect<unknown, ConsentAuditUnavailable> =>
    Clock.currentTimeMillis.pipe(
      Effect.flatMap((millis) => Effect.provideContext(audit({ ...record, client, at: millis / 1000 }), services)),
      Effect.catchCause(() => new ConsentAuditUnavailable())
    )

  const deny = (error: VerifyError, target: Resolved, tool: string | undefined): Effect.Effect<never, VerifyError> =>
    report({ ...target, decision: "denied", code: error.code, tool, receiptDigest: undefined }).pipe(
      // The denial stands, with its own code, whether or not the sink works.
      Effect.ignore,
      Effect.andThen(Effect.fail(error))
    )

  const authorize = Effect.fnUntraced(function* (given: ToolCall) {
    const call = yield* orInvalidReceipt(Argument.run((): ToolCall => ({ ...given }))).pipe(
      Effect.catch((error) => deny(error, fallback, undefined))
    )
    const { tool } = call
    const target = targets.get(tool) ?? fallback
    const verified = yield* verifier
      .verify(call.receipt, { ...target, client, tool, arguments: call.arguments })
      .pipe(
        Effect.catch((error) => deny(error, target, call.isKnownTool === true || targets.has(tool) ? tool : undefined))
      )
    yield* report({
      ...target,
      decision: "allowed",
      code: "verified",
      tool,
      receiptDigest: sha256(claimedText(verified.receiptId))
    })
    return verified
  })

  return ConsentPolicy.of({ authorize })
})

/**
 * A policy on the application's `ConsentVerifier`.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { ConsentPolicy } from "effect-approvals"
 *
 * const Policy = ConsentPolicy.layer({
 *   client: "ward-desk",
 *   tools: { set_dose: { resource: "ward://orders", scope: "orders:write" } },
 *   audit: (record) => Effect.logInfo("consent", record)
 * })
 * ```
 */
export const layer = <R = never>(
  options: Options<R>
): Layer.Layer<ConsentPolicy, ApprovalInvalidConfiguration, ConsentVerifier | R> =>
  Layer.fresh(Layer.effect(ConsentPolicy, make(options)))

/** Allows one tool call and uses its receipt up, or fails. Either way, the audit sink gets one record. */
export const authorize = (
  call: ToolCall
): Effect.Effect<ConsentReceipt.ConsentReceipt, AuthorizeError, ConsentPolicy> =>
  ConsentPolicy.use((policy) => policy.authorize(call))
