/**
 * Signs consent receipts. It belongs in the program that asks the user, out of the model's reach.
 *
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ApprovalInvalidArgument, ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Argument, Setting } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { operation } from "../core/internal/telemetry.ts"
import { readMillis, type TimeSpan } from "../core/internal/time.ts"
import { sign } from "../keys/internal/Key.ts"
import { DEFAULT_KEY_ID, KeyProvider } from "../keys/KeyProvider.ts"
import { NonceSource } from "../nonce/NonceSource.ts"
import type { ConsentKeyUnavailable } from "./ConsentError.ts"
import { type Call, consentKeyEager, readBindingOrThrow } from "./internal/call.ts"
import { ConsentReceipt } from "./internal/Receipt.ts"
import * as ReceiptFormat from "./internal/receiptFormat.ts"

export interface IssueOptions extends Call {
  /** At most a day. By default 5 minutes. */
  readonly expiresIn?: TimeSpan | undefined
  /** Unix seconds, instead of `expiresIn`. */
  readonly expiresAt?: number | undefined
  /** Unix seconds. By default, now. */
  readonly issuedAt?: number | undefined
  /** By default `allow`. */
  readonly decision?: "allow" | "deny" | undefined
  /** For reproducible tests. By default, 128 random bits. */
  readonly receiptId?: string | undefined
}

export type IssueError = ApprovalInvalidArgument | ConsentKeyUnavailable

/** The service. Build it with {@link layer}. */
export class ConsentIssuer extends Context.Service<
  ConsentIssuer,
  { readonly issue: (options: IssueOptions) => Effect.Effect<ConsentReceipt, IssueError> }
>()("effect-approvals/ConsentIssuer") {}

export interface Options {
  /** Which of the provider's keys signs. By default `default`. */
  readonly keyId?: string | undefined
}

const readExpiry = ({ expiresAt, expiresIn }: IssueOptions, issuedAt: number): unknown => {
  if (expiresAt === undefined) return issuedAt + readMillis(Argument, expiresIn ?? "5 minutes", "expires_in") / 1000
  return expiresIn === undefined ? expiresAt : Argument.refuse("invalid_expiry", "expires_at")
}

const issuing = operation("ConsentIssuer.issue")

const make = Effect.fnUntraced(function* (options: Options) {
  const keyId = yield* Setting.run(
    () => Setting.optional(Format.identifier, Setting.only(options, ["keyId"]).keyId, "key_id") ?? DEFAULT_KEY_ID
  )
  const keys = yield* KeyProvider
  const nonces = yield* NonceSource

  const readClaims = (request: IssueOptions, now: number): ReceiptFormat.Claims => {
    const issuedAt = Argument.optional(ReceiptFormat.time, request.issuedAt, "issued_at") ?? now
    const claims = {
      keyId,
      issuedAt,
      expiresAt: Argument.expect(ReceiptFormat.time, readExpiry(request, issuedAt), "expires_at"),
      decision: Argument.optional(ReceiptFormat.decision, request.decision, "decision") ?? "allow",
      receiptId: Argument.optional(Format.identifier, request.receiptId, "receipt_id") ?? nonces.next(),
      ...readBindingOrThrow(request)
    }
    return ReceiptFormat.hasValidLifetime(claims) ? claims : Argument.refuse("invalid_expiry", "expires_at")
  }

  return ConsentIssuer.of({
    issue: (request) =>
      issuing.counted((clock) =>
        Effect.flatMapEager(
          Argument.run(() => readClaims(request, clock.currentTimeMillisUnsafe() / 1000)),
          (claims) =>
            Effect.mapEager(
              consentKeyEager(keys, keyId),
              (key) => new ConsentReceipt(ReceiptFormat.write(claims, (text) => sign(key, text)))
            )
        )
      )
  })
})

/** An issuer on the application's `KeyProvider`. The key must be an HMAC key with no role limit. */
export const layer = (options: Options = {}): Layer.Layer<ConsentIssuer, ApprovalInvalidConfiguration, KeyProvider> =>
  Layer.fresh(Layer.effect(ConsentIssuer, make(options)))

/**
 * Signs the user's decision on one exact tool call.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { ConsentIssuer, ConsentReceipt } from "effect-approvals"
 *
 * const consent = ConsentIssuer.issue({
 *   client: "ward-desk",
 *   tool: "set_dose",
 *   resource: "openmed://mcp",
 *   scope: "mcp:state-changing",
 *   arguments: { order: "M-204", milligrams: 5 }
 * }).pipe(Effect.map(ConsentReceipt.serialize))
 * ```
 */
export const issue = (options: IssueOptions): Effect.Effect<ConsentReceipt, IssueError, ConsentIssuer> =>
  ConsentIssuer.use((issuer) => issuer.issue(options))
