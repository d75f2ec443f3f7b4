/** What every route has in common: authentication, the headers, and an answer for each failure. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as HttpRouter from "effect/http/HttpRouter"
import type { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as Response from "effect/http/HttpServerResponse"
import type { Review, Reviewer } from "../../review/Review.ts"
import { type Failure, refusal, toProblem } from "./problems.ts"
import { STYLE_HASH } from "./views/style.ts"

export interface Site {
  readonly review: Review["Service"]
  readonly authenticate: (request: HttpServerRequest) => Effect.Effect<Reviewer | undefined, unknown>
  readonly signInUrl: string | undefined
  readonly origin: string | undefined
  /** The path of the inbox, without a slash at its end. */
  readonly base: string
}

/** An HTTP request from someone who is signed in. */
export interface Visit extends Site {
  readonly request: HttpServerRequest
  readonly reviewer: Reviewer
  /** From the path. */
  readonly id: string
  readonly query: URLSearchParams
}

export interface Route {
  readonly method: "GET" | "POST"
  readonly path: `/${string}`
  readonly handle: (visit: Visit) => Effect.Effect<Response.HttpServerResponse, Failure>
  readonly explain: (
    problem: ReturnType<typeof toProblem>,
    site: Site,
    request: HttpServerRequest
  ) => Response.HttpServerResponse
}

const HEADERS = {
  "content-security-policy": `default-src 'none'; style-src '${STYLE_HASH}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`,
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
  "referrer-policy": "no-referrer",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin"
}

export const serve = (
  site: Site,
  { explain, handle }: Route
): ((request: HttpServerRequest) => Effect.Effect<Response.HttpServerResponse, never, HttpRouter.RouteContext>) =>
  Effect.fnUntraced(
    function* (request: HttpServerRequest) {
      const reviewer = yield* Effect.mapError(site.authenticate(request), () => refusal("internal_error"))
      if (!reviewer) return yield* Effect.fail(refusal("unauthenticated"))
      const { id = "" } = yield* HttpRouter.params
      return yield* handle({ ...site, request, reviewer, id, query: new URLSearchParams(request.url.split("?")[1]) })
    },
    (effect, request) =>
      Effect.catchCause(effect, (cause) => {
        // A defect, such as one of `authenticate`, may hold a session or a value, so only its code is logged.
        const error = cause.reasons.find(Cause.isFailReason)?.error ?? refusal("internal_error")
        const problem = toProblem(error)
        const log =
          problem.status < 500
            ? Effect.void
            : Effect.logWarning(`The review page failed. ${error.message}`, { code: error.code })
        return Effect.as(log, explain(problem, site, request))
      }),
    Effect.map(Response.setHeaders(HEADERS))
  )
