/**
 * Verifies a token and uses it up, so that the approved action runs at most once.
 *
 * An authentic, unexpired token is used up even when it turns out to be for another action or role.
 *
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Action } from "../action/Action.ts"
import type { ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Argument, Setting } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { snapshotOf } from "../action/internal/snapshotOf.ts"
import { operation } from "../core/internal/telemetry.ts"
import { DEFAULT_KEY_ID, KeyProvider } from "../keys/KeyProvider.ts"
import { NonceStore } from "../nonce/NonceStore.ts"
import type { ApprovalReceipt } from "./ApprovalReceipt.ts"
import type * as ApprovalToken from "./ApprovalToken.ts"
import { type ApprovalAuthorization, mint } from "./internal/Authorization.ts"
import { type ConsumeError, type Expected, makeConsume } from "./internal/consume.ts"
import { readLimits, type ValidityOptions } from "./internal/validity.ts"
import { expectHandler, perform, type RunOptions, type Work } from "../core/internal/running.ts"

export type { ConsumeError, Expected }

export interface Options extends ValidityOptions {
  /** Accepts OpenMed's v1 tokens, whose issue time cannot be proven. For a short migration only. */
  readonly allowV1?: boolean | undefined
  /** The one key that v1 tokens are checked against. By default `default`. */
  readonly legacyKeyId?: string | undefined
}

/** An action's result, with the receipt of the token that allowed it. */
export interface Dispatched<A> {
  readonly result: A
  readonly receipt: ApprovalReceipt
}

type Consume<A, R = never> = (token: ApprovalToken.Input, expected: Expected) => Effect.Effect<A, ConsumeError, R>

/** The service. Build it with {@link layer}. */
export class ApprovalVerifier extends Context.Service<
  ApprovalVerifier,
  { readonly consume: Consume<ApprovalReceipt>; readonly consumeAuthorization: Consume<ApprovalAuthorization> }
>()("effect-approvals/ApprovalVerifier") {}

const consuming = operation("ApprovalVerifier.consume")
const dispatching = operation("ApprovalVerifier.dispatch")

const make = Effect.fnUntraced(function* (options: Options) {
  const settings = yield* Setting.run(() => ({
    limits: readLimits(Setting.only(options, ["allowV1", "legacyKeyId", "maxLifetimeSeconds", "clockSkewSeconds"])),
    allowV1: Setting.optional(Format.flag, options.allowV1, "allow_v1") ?? false,
    legacyKeyId: Setting.optional(Format.keyId, options.legacyKeyId, "key_id") ?? DEFAULT_KEY_ID
  }))
  const verify = makeConsume({ ...settings, keys: yield* KeyProvider, store: yield* NonceStore })

  return ApprovalVerifier.of({
    consume: (token, expected) =>
      consuming.counted((clock) => Effect.mapEager(verify(token, expected, clock), ({ receipt }) => receipt)),
    consumeAuthorization: (token, expected) =>
      consuming.counted((clock) => Effect.mapEager(verify(token, expected, clock), mint))
  })
})

/**
 * A verifier on the application's `KeyProvider` and `NonceStore`. Every process that can run the action must share
 * that store.
 *
 * @example
 * ```ts
 * import { Config, Layer } from "effect"
 * import { ApprovalVerifier, KeyProvider, NonceStore } from "effect-approvals"
 * import { SqliteDatabase } from "effect-approvals/sqlite"
 *
 * const Verifier = ApprovalVerifier.layer().pipe(
 *   Layer.provide([KeyProvider.layerConfig(Config.Redacted("APPROVAL_KEY")), NonceStore.layerDatabase]),
 *   Layer.provide(SqliteDatabase.layer({ path: "approvals.db" }))
 * )
 * ```
 */
export const layer = (
  options: Options = {}
): Layer.Layer<ApprovalVerifier, ApprovalInvalidConfiguration, KeyProvider | NonceStore> =>
  Layer.fresh(Layer.effect(ApprovalVerifier, make(options)))

/** Verifies a token, uses it up, and gives its receipt. {@link guard} and {@link dispatch} also run the action. */
export const consume: Consume<ApprovalReceipt, ApprovalVerifier> = (token, expected) =>
  ApprovalVerifier.use((verifier) => verifier.consume(token, expected))

/** Like {@link consume}, but gives an authorization for a quorum. Calling both on one token is a replay. */
export const consumeAuthorization: Consume<ApprovalAuthorization, ApprovalVerifier> = (token, expected) =>
  ApprovalVerifier.use((verifier) => verifier.consumeAuthorization(token, expected))

const consumeAndRun = <A, E, R>(
  token: ApprovalToken.Input,
  expected: Expected,
  run: (receipt: ApprovalReceipt) => Effect.Effect<A, E, R>,
  { interruptible }: RunOptions
): Effect.Effect<Dispatched<A>, E | ConsumeError, R | ApprovalVerifier> =>
  dispatching.tracedGate({
    claim: consume(token, expected),
    run: (receipt) =>
      Effect.map(
        perform(() => run(receipt)),
        (result) => ({ result, receipt })
      ),
    interruptible
  })

/**
 * Uses a token up, then runs an effect. The token stays used if the effect fails. Interrupting the caller waits for both.
 *
 * Nothing ties the effect to the digest but you. {@link guard} computes the digest from the handler's own input.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { ApprovalVerifier } from "effect-approvals"
 *
 * const run = (token: string, expected: ApprovalVerifier.Expected) =>
 *   ApprovalVerifier.dispatch(token, expected, Effect.log("refund sent"))
 * ```
 */
export const dispatch = <A, E, R>(
  token: ApprovalToken.Input,
  expected: Expected,
  effect: Work<A, E, R>,
  options: RunOptions = {}
): Effect.Effect<Dispatched<A>, E | ConsumeError, R | ApprovalVerifier> =>
  Effect.flatMapEager(
    Argument.run(() => {
      Argument.only(options, ["interruptible"])
      Argument.expect({ code: "invalid_options", is: Effect.isEffect }, effect, "effect")
    }),
    () => consumeAndRun<A, E, R>(token, expected, () => effect, options)
  )

/**
 * Wraps a handler so that it runs only with a token for its exact input.
 *
 * The handler gets a copy of the input decoded from what was hashed, so it sees nothing that was not approved.
 * Interrupting the caller waits for the handler to end.
 *
 * @example
 * ```ts
 * import { Effect, Schema } from "effect"
 * import { Action, ApprovalVerifier } from "effect-approvals"
 *
 * const Refund = Action.define("refund", Schema.Struct({ order: Schema.String, cents: Schema.Int }))
 * const refund = ApprovalVerifier.guard(Refund, { reviewerRole: "role:org.example/finance" }, ({ cents }) =>
 *   Effect.succeed(`refunded ${cents}`)
 * )
 * const run = (token: string) => refund({ order: "A-1009", cents: 5000 }, token)
 * ```
 */
export const guard =
  <Input, A, E, R>(
    action: Action<Input>,
    options: RunOptions & { readonly reviewerRole: string },
    handler: (input: Input, context: { readonly receipt: ApprovalReceipt }) => Work<A, E, R>
  ): ((
    input: Input,
    token: ApprovalToken.Input
  ) => Effect.Effect<Dispatched<A>, E | ConsumeError, R | ApprovalVerifier>) =>
  (input, token) =>
    Effect.flatMap(snapshotOf(action, input), (approved) =>
      Effect.flatMap(
        Argument.run(() => {
          expectHandler(handler)
          Argument.only(options, ["reviewerRole", "interruptible"])
          return { actionDigest: approved.digest, reviewerRole: options.reviewerRole }
        }),
        (expected) =>
          consumeAndRun<A, E, R>(token, expected, (receipt) => handler(approved.input, { receipt }), options)
      )
    )
