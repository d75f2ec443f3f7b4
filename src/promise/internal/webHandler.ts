import * as Effect from "effect/Effect"
import * as HttpEffect from "effect/http/HttpEffect"
import * as HttpRouter from "effect/http/HttpRouter"
import * as HttpServerRequest from "effect/http/HttpServerRequest"
import * as Layer from "effect/Layer"
import type { Scope } from "effect/Scope"
import { ApprovalInvalidConfiguration } from "../../core/ApprovalError.ts"
import * as ReviewServer from "../../http/ReviewServer.ts"
import type { Review } from "../../review/Review.ts"
import { fromAsync } from "../defineTool.ts"
import type { Config } from "./layers.ts"

export const makeWebHandler = Effect.fnUntraced(function* ({
  authenticate,
  signInUrl
}: Config): Effect.fn.Return<(request: Request) => Promise<Response>, ApprovalInvalidConfiguration, Review> {
  if (authenticate === undefined) {
    return yield* new ApprovalInvalidConfiguration({
      code: "invalid_options",
      field: "authenticate",
      problem: "The page needs it, and it has no default."
    })
  }
  const router = yield* HttpRouter.make
  const Routes = ReviewServer.layer({
    signInUrl,
    authenticate: (request) =>
      Effect.flatMap(HttpServerRequest.toWeb(request), (web) => fromAsync(() => authenticate(web)))
  })
  // Adding routes acquires nothing, so their scope may close at once.
  yield* Effect.scoped(Effect.provideService(Layer.build(Routes), HttpRouter.HttpRouter, router))
  const handle = HttpEffect.toWebHandlerWith<never, HttpServerRequest.HttpServerRequest | Scope>(
    yield* Effect.context()
  )(router.asHttpEffect())
  return (request) => handle(request)
})
