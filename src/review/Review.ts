/**
 * What a person sees of requests, and their decisions on them. It signs for whichever reviewer it is given, so
 * authenticate them first.
 *
 * A request of another tenant, or in whose classes they hold no role, fails as if there were none.
 *
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Schema from "effect/Schema"
import type * as Action from "../action/Action.ts"
import type { ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Setting } from "../core/internal/Check.ts"
import { ApprovalLedger, type ListError, type Status, type StatusError } from "../request/ApprovalLedger.ts"
import { checkActions, expectSecret } from "../request/internal/checkActions.ts"
import { Internals } from "../request/internal/Ledger.ts"
import { type PageOf, type PageOptions, pageSchema } from "../request/internal/pages.ts"
import { Reviewer } from "../request/internal/people.ts"
import { ApprovalSigner } from "../token/ApprovalSigner.ts"
import type { ApproveError, DenyError } from "./internal/deciding.ts"
import { type DecisionOptions, makeReview, type Service } from "./internal/makeReview.ts"
import { Item, View } from "./internal/viewing.ts"

export { type ApproveError, type DecisionOptions, type DenyError, Item, Reviewer, View }

export const Page: Schema.Codec<Page> = pageSchema(Item)
export type Page = PageOf<Item>

/** The service. `Approvals.layer` provides it, as does {@link layer}. */
export class Review extends Context.Service<Review, Service>()("effect-approvals/Review") {}

export interface Options {
  /** Every action that people decide on. One whose class has no policy fails at start-up. */
  readonly actions: ReadonlyArray<Action.Any>
}

const make = Effect.fnUntraced(function* (options: Options) {
  const { actions } = yield* Setting.run(() => Setting.only(options, ["actions"]))
  const ledger = (yield* ApprovalLedger)[Internals]
  yield* expectSecret(ledger)
  yield* checkActions(ledger, actions)
  return makeReview(ledger, yield* ApprovalSigner, actions)
})

/**
 * For a review service that alone holds the signing key. It needs a ledger with a secret, whose `KeyProvider` has that
 * key or its public half.
 *
 * @example
 * ```ts
 * import { Config, Layer, Schema } from "effect"
 * import { Action, ApprovalLedger, ApprovalSigner, KeyProvider, Review } from "effect-approvals"
 *
 * declare const secret: Uint8Array
 * const Refund = Action.define("refund", Schema.Struct({ cents: Schema.Int }))
 * const Desk = Review.layer({ actions: [Refund] }).pipe(
 *   Layer.provideMerge([ApprovalLedger.layer({ secret }), ApprovalSigner.layer()]),
 *   Layer.provide(KeyProvider.layerConfig(Config.Redacted("REVIEW_PRIVATE_KEY")))
 * )
 * ```
 */
export const layer = (
  options: Options
): Layer.Layer<Review, ApprovalInvalidConfiguration, ApprovalLedger | ApprovalSigner> =>
  Layer.fresh(Layer.effect(Review, make(options)))

/** The requests that this person can help to approve now. What expires first comes first. */
export const inbox = (reviewer: Reviewer, options?: PageOptions): Effect.Effect<Page, ListError, Review> =>
  Review.use((review) => review.inbox(reviewer, options))

/** Every request that this person may see, newest first. A page may be short and still have a cursor. */
export const recent = (reviewer: Reviewer, options?: PageOptions): Effect.Effect<Page, ListError, Review> =>
  Review.use((review) => review.recent(reviewer, options))

/** One request, with its `Redacted` values hidden, and with what this person can do about it. */
export const get = (id: string, reviewer: Reviewer): Effect.Effect<View, StatusError, Review> =>
  Review.use((review) => review.get(id, reviewer))

/**
 * Approves in each eligible role that the person holds. They still fill one seat. Doing it again changes nothing.
 *
 * It fails with `ApprovalActionMismatch` if today's schema no longer reads the input as it was proposed.
 *
 * @example
 * ```ts
 * import { Review } from "effect-approvals"
 *
 * const approve = (id: string) => Review.approve(id, { id: "user-17", roles: ["role:org.example/finance"] })
 * ```
 */
export const approve = (
  id: string,
  reviewer: Reviewer,
  options?: DecisionOptions
): Effect.Effect<Status, ApproveError, Review> => Review.use((review) => review.approve(id, reviewer, options))

/** Ends the request, or its replacement if it was edited. Neither a changed schema nor a revocation stops a denial. */
export const deny = (
  id: string,
  reviewer: Reviewer,
  options?: DecisionOptions
): Effect.Effect<Status, DenyError, Review> => Review.use((review) => review.deny(id, reviewer, options))

/**
 * Replaces the request with one for the edited input, which has this person's approval and no other. It gives the new
 * request's status.
 *
 * `changes` holds the JSON of editable top-level fields, and `undefined` removes one. Changes that change nothing
 * approve the request as it is.
 */
export const edit = (
  id: string,
  reviewer: Reviewer,
  changes: Readonly<Record<string, unknown>>,
  options?: DecisionOptions
): Effect.Effect<Status, ApproveError, Review> => Review.use((review) => review.edit(id, reviewer, changes, options))
