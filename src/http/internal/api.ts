/** The JSON API. */
import * as Effect from "effect/Effect"
import * as Response from "effect/http/HttpServerResponse"
import * as Schema from "effect/Schema"
import { Received } from "../../core/internal/Check.ts"
import * as Wire from "../../core/internal/wire.ts"
import type { Status } from "../../request/ApprovalLedger.ts"
import { withoutDigest } from "../../review/internal/viewing.ts"
import { DecisionBody, EditBody, openApi } from "./apiSchemas.ts"
import { isCrossOrigin, MAX_BODY_BYTES, readBody } from "./guards.ts"
import { type Failure, refusal } from "./problems.ts"
import type { Route, Visit } from "./serving.ts"

const route = (
  method: Route["method"],
  path: string,
  handle: (visit: Visit) => Effect.Effect<unknown, Failure>
): Route => ({
  method,
  path: `/api/${path}`,
  handle: (visit) => Effect.map(handle(visit), (body) => Response.jsonUnsafe(body)),
  explain: ({ body, status }) => Response.jsonUnsafe(body, { status })
})

const document: Wire.Document<Wire.Fields> = {
  name: "body",
  maxBytes: MAX_BODY_BYTES,
  allowsFloats: true,
  fromFields: (fields) => fields,
  toText: () => ""
}

const decision = <Body>(
  name: string,
  schema: Schema.Codec<Body, unknown>,
  decide: (visit: Visit, body: Body) => Effect.Effect<Status, Failure>
): Route => {
  const decode = Schema.decodeUnknownEffect(schema, { onExcessProperty: "error" })
  return route(
    "POST",
    `requests/:id/${name}`,
    Effect.fnUntraced(function* (visit) {
      const { origin, request } = visit
      if (isCrossOrigin(request, origin, false)) return yield* Effect.fail(refusal("cross_origin"))
      const bytes = yield* readBody(request)
      // No form can send this type, and no script of another origin without asking first.
      const type = request.headers["content-type"]
      const isJson = type === undefined ? bytes.length === 0 : /^application\/json\s*(?:;|$)/i.test(type)
      if (!isJson) return yield* Effect.fail(refusal("unsupported_media_type"))
      const fields = bytes.length === 0 ? {} : yield* Received.run(() => Wire.read(bytes, document))
      return withoutDigest(yield* decide(visit, yield* Effect.mapError(decode(fields), () => refusal("invalid_body"))))
    })
  )
}

export const apiRoutes: ReadonlyArray<Route> = [
  route("GET", "openapi.json", ({ base }) => Effect.sync(() => openApi(base))),

  route("GET", "requests", ({ query, review, reviewer }) => {
    const { cursor, limit, view = "inbox", ...others } = Object.fromEntries(query)
    if (view !== "inbox" && view !== "recent") return Effect.fail(refusal("invalid_view"))
    const page = review[view](reviewer, { ...others, cursor, limit: limit === undefined ? undefined : Number(limit) })
    return Effect.map(page, ({ items, ...rest }) => ({ items: items.map(withoutDigest), ...rest }))
  }),

  route("GET", "requests/:id", ({ id, review, reviewer }) =>
    Effect.map(review.get(id, reviewer), (view) => ({ ...view, status: withoutDigest(view.status) }))
  ),

  decision("approve", DecisionBody, ({ id, review, reviewer }, { reason }) =>
    review.approve(id, reviewer, { reason: reason ?? undefined })
  ),
  decision("deny", DecisionBody, ({ id, review, reviewer }, { reason }) =>
    review.deny(id, reviewer, { reason: reason ?? undefined })
  ),
  decision("edit", EditBody, ({ id, review, reviewer }, { changes, reason }) =>
    review.edit(id, reviewer, changes, { reason: reason ?? undefined })
  )
]
