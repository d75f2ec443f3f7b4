/** The pages and their forms. */
import * as Effect from "effect/Effect"
import * as Response from "effect/http/HttpServerResponse"
import { deriveKey, hmacHex, hmacMatches, secretKey } from "../../core/internal/crypto.ts"
import { toVisibleJson } from "../../core/internal/hiddenText.ts"
import { nowInSeconds } from "../../core/internal/time.ts"
import type { Status } from "../../request/ApprovalLedger.ts"
import { Internals } from "../../request/internal/Ledger.ts"
import type { View } from "../../review/Review.ts"
import { declaredFields, editableFields, readChanges, withPlainBreaks } from "./editing.ts"
import { isCrossOrigin, readBody } from "./guards.ts"
import { type Failure, refusal, toProblem } from "./problems.ts"
import type { Route, Visit } from "./serving.ts"
import { inboxPage } from "./views/inbox.ts"
import { type Html, problemPage } from "./views/layout.ts"
import { type Attempt, requestPage } from "./views/request.ts"

const respond = (page: Html, status = 200): Response.HttpServerResponse =>
  Response.text(String(page), { status, contentType: "text/html; charset=utf-8" })

const explain: Route["explain"] = (problem, { base, signInUrl }, { method, url }) => {
  // A path that began with two slashes would name another host.
  const wanted = (method === "POST" ? `${base}/` : base + url).replace(/^[/\\]+/, "/")
  const signIn =
    signInUrl && `${signInUrl}${signInUrl.includes("?") ? "&" : "?"}return_to=${encodeURIComponent(wanted)}`
  return problem.status === 401 && signIn && method !== "POST"
    ? Response.redirect(signIn, { status: 303 })
    : respond(problemPage(base, problem, signIn), problem.status)
}

const route = (method: Route["method"], path: Route["path"], handle: Route["handle"]): Route => ({
  method,
  path,
  handle,
  explain
})

/** A form's token is good for one person and one request, and only this server can make it. */
const tokenOf = ({ id, review, reviewer }: Visit) => {
  const root = review[Internals].ledger.secrets?.[0].root
  const key = root && secretKey(deriveKey(root, "effect-approvals.form-token.v1"))
  const subject = JSON.stringify([reviewer.id, reviewer.tenant, id])
  return {
    text: key ? hmacHex(key, subject) : "",
    matches: (given: string) => key !== undefined && hmacMatches(key, subject, given)
  }
}

const declaredFor = ({ review }: Visit, { action }: View) =>
  declaredFields(review[Internals].actions.get(action)?.jsonSchemas().output)

const show = Effect.fnUntraced(function* (visit: Visit, isEditing: boolean, attempt?: Attempt) {
  const { base, id, query, review, reviewer } = visit
  const view = yield* review.get(id, reviewer)
  const now = yield* nowInSeconds
  const page = requestPage({
    base,
    reviewer,
    now,
    view,
    declared: declaredFor(visit, view),
    token: tokenOf(visit).text,
    isEditing,
    attempt,
    did: query.get("did")
  })
  return respond(page, attempt?.problem.status)
})

type Decide = (
  visit: Visit,
  options: { readonly reason: string },
  form: URLSearchParams
) => Effect.Effect<Status, Failure & Pick<Attempt, "errors">>

/** A decision that is taken leads on to the request's page, so that reloading repeats nothing. One that is not shows why. */
const decision = (name: Attempt["name"], decide: Decide): Route =>
  route(
    "POST",
    `/requests/:id/${name}`,
    Effect.fnUntraced(function* (visit) {
      const { base, origin, request } = visit
      if (isCrossOrigin(request, origin, true)) return yield* Effect.fail(refusal("cross_origin"))
      const form = new URLSearchParams(new TextDecoder().decode(yield* readBody(request)))
      if (!tokenOf(visit).matches(form.get("token") ?? "")) return yield* Effect.fail(refusal("cross_origin"))
      return yield* Effect.matchEffect(
        decide(visit, { reason: withPlainBreaks(form.get("reason") ?? "").trim() }, form),
        {
          onSuccess: ({ request: { id } }) =>
            Effect.succeed(Response.redirect(`${base}/requests/${id}?did=${name}`, { status: 303 })),
          onFailure: (error) =>
            show(visit, name === "edit", { name, form, problem: toProblem(error), errors: error.errors })
        }
      )
    })
  )

const edit: Decide = Effect.fnUntraced(function* (visit, options, form) {
  const { id, review, reviewer } = visit
  const view = yield* review.get(id, reviewer)
  const { changes, errors } = readChanges(editableFields(view, declaredFor(visit, view)), form)
  if (errors.size > 0) return yield* Effect.fail({ ...refusal("invalid_body"), errors })
  // With nothing that they may edit, an empty edit would pass for an approval of what they meant to change.
  if (view.editable.length === 0 && view.status.replacedBy === undefined && view.canApprove)
    return yield* Effect.fail(refusal("invalid_body"))
  return yield* review.edit(id, reviewer, changes, options)
})

const PAGE_SIZE = 25

export const pageRoutes: ReadonlyArray<Route> = [
  route(
    "GET",
    "/",
    Effect.fnUntraced(function* ({ base, query, review, reviewer }) {
      const cursors = { inbox: query.get("inbox") ?? undefined, recent: query.get("recent") ?? undefined }
      const inbox = yield* review.inbox(reviewer, { cursor: cursors.inbox, limit: PAGE_SIZE })
      const recent = yield* review.recent(reviewer, { cursor: cursors.recent, limit: PAGE_SIZE })
      return respond(inboxPage({ base, reviewer, now: yield* nowInSeconds, inbox, recent, cursors }))
    })
  ),
  route("GET", "/requests/:id", (visit) => show(visit, false)),
  route("GET", "/requests/:id/edit", (visit) => show(visit, true)),
  route("GET", "/requests/:id/download", ({ id, review, reviewer }) =>
    Effect.map(review.get(id, reviewer), ({ editedFrom, input, result }) =>
      Response.text(toVisibleJson({ input, editedFrom, result }), {
        contentType: "application/json",
        headers: { "content-disposition": `attachment; filename="${id}.json"` }
      })
    )
  ),
  decision("approve", ({ id, review, reviewer }, options) => review.approve(id, reviewer, options)),
  decision("deny", ({ id, review, reviewer }, options) => review.deny(id, reviewer, options)),
  decision("edit", edit)
]
