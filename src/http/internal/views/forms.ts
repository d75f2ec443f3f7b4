/** The forms in which a person decides. After a refusal they come back with what was typed. */
import { html } from "hono/html"
import { splitHidden } from "../../../core/internal/hiddenText.ts"
import type { View } from "../../../review/Review.ts"
import { editableFields, type Field, formName } from "../editing.ts"
import type { toProblem } from "../problems.ts"
import { card, type Frame, type Html, text } from "./layout.ts"

/** A decision that was not taken. */
export interface Attempt {
  readonly name: "approve" | "deny" | "edit"
  readonly form: URLSearchParams
  readonly problem: ReturnType<typeof toProblem>
  /** By field, what could not be read from the form. */
  readonly errors?: ReadonlyMap<string, string> | undefined
}

export interface RequestPage extends Frame {
  readonly view: View
  readonly declared: ReadonlyMap<string, unknown>
  readonly token: string
  readonly isEditing: boolean
  readonly attempt: Attempt | undefined
  /** The decision that led here, by the address. Anyone can write that, so it is checked against the votes. */
  readonly did: string | null
}

export const pathOf = ({ base, view }: RequestPage): string => `${base}/requests/${view.status.request.id}`

const WHY_NOT: Record<NonNullable<View["whyNot"]>, string> = {
  AlreadyApproved: "You have approved this request.",
  OwnRequest: "You cannot decide on this request, because it was made by you or for you.",
  RoleExcluded:
    "You cannot approve this request, because your role is the requester's own, or one that the policy excludes.",
  Revoked: "You cannot approve, because your right to do so has been revoked.",
  OtherSecret:
    "You cannot decide on this request here, because it was opened under a secret that this service does not have.",
  TooManyVotes: "You cannot approve this request, because it holds as many votes as it can.",
  NoPolicy: "Nobody can approve this request, because no policy covers it any more.",
  ActionChanged: "Nobody can approve this request here, because the action has changed since it was made."
}

const control = (
  id: string,
  label: Html,
  hint: string | undefined,
  error: string | undefined,
  input: (attributes: Html) => Html
): Html => {
  const described = [hint && `${id}-hint`, error && `${id}-error`].filter(Boolean).join(" ")
  const attributes = html`id="${id}" name="${id}"${described && html` aria-describedby="${described}"`}${error && html` aria-invalid="true"`}`
  return html`<div class="tight"><label for="${id}">${label}</label>${hint && html`<span class="hint" id="${id}-hint">${hint}</span>`}
${input(attributes)}${error && html`<p class="error" id="${id}-error">${error}</p>`}</div>`
}

// A parser drops the first line break in a textarea, so one is given for it to drop.
const textarea = (attributes: Html, value: string, rows: number): Html =>
  html`<textarea ${attributes} rows="${rows}" dir="auto">${"\n"}${value}</textarea>`

const reasonControl = ({ attempt }: RequestPage): Html =>
  control(
    "reason",
    html`Reason <span class="muted small">(optional)</span>`,
    "It is kept with your decision. If you deny, the agent is told it.",
    attempt?.problem.body.field === "reason" ? "A reason can be at most 2,000 characters." : undefined,
    (attributes) => textarea(attributes, attempt?.form.get("reason") ?? "", 2)
  )

const tokenField = ({ token }: RequestPage): Html => html`<input type="hidden" name="token" value="${token}">`

export const decisionForm = (page: RequestPage): Html => {
  const { canApprove, canDeny, editable, whyNot } = page.view
  const path = pathOf(page)
  const why = whyNot && html`<p>${WHY_NOT[whyNot]}${canDeny && " You can still deny it."}</p>`
  if (!canDeny) return card("Your decision", html`<div class="body">${why}</div>`)
  return card(
    "Your decision",
    html`<form class="body" method="post" action="${path}/${canApprove ? "approve" : "deny"}">${why}${tokenField(page)}${reasonControl(page)}
<div class="actions">${canApprove && html`<button class="primary">Approve</button>`}<button class="danger" formaction="${path}/deny">Deny</button>
${editable.length > 0 && html`<a class="button" href="${path}/edit">Edit</a>`}</div></form>`
  )
}

const STARTS = {
  filled: undefined,
  absent: "Not given. Leave it empty to keep it so.",
  hidden: "Hidden. Leave it empty to keep it, or enter its whole new value."
}

const fieldControl = (
  { attempt }: RequestPage,
  { hint, kind, name, starts, text: initial }: Field,
  index: number
): Html => {
  const id = formName(index)
  const value = attempt?.form.get(id) ?? initial
  const { message, path } = attempt?.problem.body ?? {}
  const error =
    attempt?.errors?.get(name) ?? (path?.[0] === name ? message?.replace(`Invalid input.${name}. `, "") : undefined)
  const hidden = splitHidden(value).length > 1 && "It holds hidden characters, which this box cannot show."
  const hints = [hint, STARTS[starts], kind === "json" && "In JSON.", hidden].filter(Boolean).join(" ")
  return control(id, text(name), hints || undefined, error, (attributes) => {
    if (kind === "number") return html`<input ${attributes} inputmode="decimal" autocomplete="off" value="${value}">`
    if (kind !== "boolean")
      return textarea(attributes, value, Math.min(12, value.split("\n").length + Math.floor(value.length / 70)))
    const options = [...(starts === "filled" ? [] : [""]), "true", "false"]
    return html`<select ${attributes}>${options.map((option) => html`<option${option === value && " selected"}>${option}</option>`)}</select>`
  })
}

export const editForm = (page: RequestPage): Html =>
  card(
    "Edit and approve",
    html`<form class="body" method="post" action="${pathOf(page)}/edit">
<p class="muted">Saving replaces this request with your version, and approves that. Anyone else who has approved must do so again.</p>
${tokenField(page)}${editableFields(page.view, page.declared).map((field, index) => fieldControl(page, field, index))}${reasonControl(page)}
<div class="actions"><button class="primary">Save and approve</button><a class="button" href="${pathOf(page)}">Cancel</a></div></form>`
  )

/** The form is gone, since the request was closed meanwhile, but not what was typed into it. */
export const typedText = ({ attempt }: RequestPage): Html | undefined => {
  const typed = [...(attempt?.form ?? [])].filter(([name, value]) => name !== "token" && value.trim() !== "")
  return typed.length === 0
    ? undefined
    : card(
        "What you had typed",
        html`<div class="body">${typed.map(([, value]) => html`<blockquote>${text(value)}</blockquote>`)}</div>`
      )
}
