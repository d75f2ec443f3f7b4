/**
 * The page on which people approve, and the same as a JSON API.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import * as HttpRouter from "effect/http/HttpRouter"
import { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as Layer from "effect/Layer"
import type { ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Setting } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { Internals } from "../request/internal/Ledger.ts"
import { Review, type Reviewer } from "../review/Review.ts"
import { apiRoutes } from "./internal/api.ts"
import { pageRoutes } from "./internal/pages.ts"
import { serve, type Site } from "./internal/serving.ts"

export { MAX_BODY_BYTES } from "./internal/guards.ts"
export { Problem, toProblem } from "./internal/problems.ts"

export interface Options<R = never> {
  /**
   * Gives the person who sent this HTTP request, or `undefined` for a stranger. Whoever it names can approve, so it
   * must check a session or a token. If it fails, the answer is a 500 without details.
   */
  readonly authenticate: (
    request: HttpServerRequest
  ) => Reviewer | undefined | Effect.Effect<Reviewer | undefined, unknown, R>
  /** Where a stranger is sent. The page that they asked for is added as `return_to`. */
  readonly signInUrl?: string | undefined
}

const signInFormat = Format.text("invalid_options", "(?:https?://|/)[!-~]*", 2000)

const make = Effect.fnUntraced(function* <R>(options: Options<R>) {
  const signInUrl = yield* Setting.run(() => {
    Setting.expect(Format.callback, Setting.only(options, ["authenticate", "signInUrl"]).authenticate, "authenticate")
    return Setting.optional(signInFormat, options.signInUrl, "sign_in_url")
  })
  const review = yield* Review
  const services = yield* Effect.context<Exclude<R, HttpServerRequest>>()
  const url = URL.parse(review[Internals].ledger.reviewUrl ?? "")
  const site: Site = {
    review,
    signInUrl,
    origin: url?.origin,
    base: url?.pathname.replace(/\/$/, "") ?? "",
    authenticate: (request) =>
      Effect.suspend(() => {
        const answer = options.authenticate(request)
        return Effect.isEffect(answer) ? answer : Effect.succeed(answer)
      }).pipe(Effect.provideService(HttpServerRequest, request), Effect.provideContext(services))
  }
  const router = (yield* HttpRouter.HttpRouter).prefixed(site.base)
  for (const route of [...pageRoutes, ...apiRoutes]) yield* router.add(route.method, route.path, serve(site, route))
})

/**
 * Adds the routes to Effect's `HttpRouter`, under the path of the ledger's `reviewUrl`.
 *
 * @example
 * ```ts
 * import type { Effect } from "effect"
 * import type { Review } from "effect-approvals"
 * import { ReviewServer } from "effect-approvals/http"
 *
 * declare const reviewerOfSession: (cookie: string | undefined) => Effect.Effect<Review.Reviewer | undefined>
 * const Routes = ReviewServer.layer({ authenticate: ({ cookies }) => reviewerOfSession(cookies.session), signInUrl: "/login" })
 * ```
 */
export const layer = <R = never>(
  options: Options<R>
): Layer.Layer<never, ApprovalInvalidConfiguration, Review | HttpRouter.HttpRouter | Exclude<R, HttpServerRequest>> =>
  Layer.effectDiscard(make(options))
