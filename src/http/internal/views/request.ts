/** One request's page. */
import { html } from "hono/html"
import { isOpen } from "../../../request/internal/rules/state.ts"
import { nameOf, shortRole, STATE_LABELS, toDeed, toNeed, toSpan, toUtc } from "../../../review/internal/wording.ts"
import { decisionForm, editForm, pathOf, type RequestPage, typedText } from "./forms.ts"
import { badge, card, type Html, layout, MARK, notice, text, time } from "./layout.ts"
import { notices } from "./notices.ts"
import { changedFields, showFields } from "./values.ts"

export type { Attempt } from "./forms.ts"

const quoted = (words: string | undefined): Html | undefined =>
  words === undefined ? undefined : html`<blockquote>${text(words)}</blockquote>`

const heading = ({ now, view }: RequestPage): Html => {
  const { action, description, history, onBehalfOf, requester, status } = view
  return html`<div class="tight"><div class="title"><h1>${text(action ?? status.request.actionClass)}</h1>${badge(status)}</div>
${description && html`<p>${text(description)}</p>`}
<p class="muted">Asked by <strong>${text(nameOf(requester))}</strong>${onBehalfOf && html` on behalf of <strong>${text(nameOf(onBehalfOf))}</strong>`}, ${time(history[0]?.at ?? now, now)}</p></div>`
}

const values = (page: RequestPage): Html => {
  const { editedFrom, input, isErased, redacted, result, status } = page.view
  const title = isOpen(status.state) ? "What will run" : "What was asked for"
  if (input === undefined)
    return card(
      title,
      html`<p class="body muted">${isErased ? "The input has been erased." : "The input was not stored, so it cannot be shown here."}</p>`
    )
  const download = html`<a class="small" href="${pathOf(page)}/download">Download as JSON</a>`
  const shown = showFields(input, redacted.input, page.declared)
  const changed = changedFields(editedFrom, input)
  const before =
    Object.keys(changed).length > 0
      ? showFields(changed, redacted.editedFrom).html
      : html`<p class="body muted">Only a hidden value was changed.</p>`
  const earlier = html`<a class="small" href="${page.base}/requests/${status.replaces}">Open the earlier version</a>`
  return html`${shown.isPartial && notice("warn", html`<strong>This input is too large to show whole.</strong> <a href="${pathOf(page)}/download">Download it</a>, and read it before you decide.`)}
${card(title, html`${shown.html}${redacted.input.length > 0 && html`<p class="more muted small">Secret values are hidden here and in the download. They are part of what runs.</p>`}`, download)}
${editedFrom !== undefined && card("Before the edit", before, earlier)}
${result !== undefined && card("Result", showFields(result, redacted.result).html)}`
}

const approvals = ({ now, view: { delaySeconds, needs, status, votes } }: RequestPage): Html => {
  const { approvedCount, request, requiredCount, state } = status
  const people = Map.groupBy(
    votes.filter(({ decision, isValid }) => decision === "approve" && isValid),
    ({ pseudonym }) => pseudonym
  )
  const approved = [...people.values()].map(
    (own) =>
      html`<li><span class="tick" aria-hidden="true">✓</span> ${own.slice(0, 1).map((vote) => text(nameOf(vote)))} <span class="muted">as ${own.map(({ role }) => shortRole(role)).join(", ")}</span></li>`
  )
  const section = (title: string, content: Html): Html => html`<div><h3>${title}</h3>${content}</div>`
  return card(
    "Approvals",
    html`<div class="body">${
      requiredCount === 0
        ? html`<p>This action needs no approval.</p>`
        : html`<div class="tight"><p id="count"><strong>${approvedCount} of ${requiredCount}</strong> approved</p><progress aria-labelledby="count" max="${requiredCount}" value="${approvedCount}"></progress></div>`
    }
${approved.length > 0 && section("Approved by", html`<ul>${approved}</ul>`)}
${needs.length > 0 && section("Still needed", html`<ul>${needs.map((need) => html`<li>${toNeed(need)}</li>`)}</ul>`)}
${delaySeconds > 0 && section("Cooling-off period", html`<p>${toSpan(delaySeconds)} after the last approval</p>`)}
${isOpen(state) && section("Expires", html`<p>${time(request.expiresAt, now)} <span class="hint">${toUtc(request.expiresAt)}</span></p>`)}</div>`
  )
}

const earlierAttempts = ({ base, now, view: { earlier } }: RequestPage): Html | false =>
  earlier.length > 0 &&
  card(
    "Earlier attempts",
    html`<ol class="body">${earlier.map(
      ({ cause, id, reason, since, state }, index) =>
        html`<li class="tight"><p><a href="${base}/requests/${id}">Attempt ${index + 1}</a>: ${cause === "replaced" ? "Edited" : STATE_LABELS[state]} <span class="muted">${time(since, now)}</span></p>${quoted(reason)}</li>`
    )}</ol>`
  )

const history = ({ now, view }: RequestPage): Html =>
  card(
    "History",
    html`<ol class="history">${view.history.map((entry) => {
      const who = entry.by && html`<strong>${text(nameOf({ ...entry, pseudonym: entry.by }))}</strong> `
      return html`<li class="tight"><p>${who}${toDeed(entry)} <span class="muted small">${time(entry.at, now)}</span></p>${quoted(entry.reason)}</li>`
    })}</ol>`
  )

const reference = ({ view: { status } }: RequestPage): Html =>
  html`<details class="small"><summary>Reference</summary><dl class="tight">
<dt>Request</dt><dd><code>${status.request.id}</code></dd><dt>Class</dt><dd><code>${status.request.actionClass}</code></dd>
<dt>Idempotency key</dt><dd><code>${status.idempotencyKey}</code></dd></dl></details>`

export const requestPage = (page: RequestPage): Html => {
  const { base, isEditing, reviewer, view } = page
  const claim =
    view.summary &&
    card(
      "What the requester says",
      html`<div class="body">${quoted(view.summary)}</div>`,
      html`<span class="muted small">Their own claim, which nothing has checked</span>`
    )
  const form = !isOpen(view.status.state)
    ? typedText(page)
    : isEditing && view.editable.length > 0
      ? editForm(page)
      : decisionForm(page)
  const [top, columns] = [
    html`${heading(page)}${notices(page)}`,
    html`<div class="columns"><div class="stack">${values(page)}${claim}${earlierAttempts(page)}${form}</div><div class="stack">${approvals(page)}${history(page)}${reference(page)}</div></div>`
  ]
  // Everyone's text is escaped, so only a real mark can match.
  const warning =
    `${String(top)}${String(columns)}`.includes(MARK) &&
    notice(
      "warn",
      html`<strong>Some text here holds hidden characters.</strong> Each is shown as a red mark with its code. They can make text read differently from how it acts.`
    )
  return layout(
    base,
    reviewer,
    `${view.status.request.actionClass} #${view.status.request.id.slice(-6)}`,
    html`<p class="small"><a href="${base}/">← Inbox</a></p>${top}${warning}${columns}`
  )
}
