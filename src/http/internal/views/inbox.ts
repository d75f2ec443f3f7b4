import { html } from "hono/html"
import { isOpen } from "../../../request/internal/rules/state.ts"
import { nameOf } from "../../../review/internal/wording.ts"
import type { Item, Page } from "../../../review/Review.ts"
import { badge, card, type Frame, type Html, layout, notice, text, time } from "./layout.ts"

export interface Inbox extends Frame {
  readonly inbox: Page
  readonly recent: Page
  readonly cursors: { readonly inbox: string | undefined; readonly recent: string | undefined }
}

const SUMMARY_LENGTH = 140

const row = ({ base, now }: Frame, item: Item, isWaiting: boolean): Html => {
  const { action, approvedCount, onBehalfOf, request, requester, requiredCount, summary } = item
  const letters = [...(summary ?? "")]
  const progress = requiredCount === 0 ? "No approval needed" : `${approvedCount} of ${requiredCount} approved`
  return html`<li><div><a href="${base}/requests/${request.id}">${text(action ?? request.actionClass)}</a>
${summary && html`<p><span class="muted">Says:</span> ${text(letters.slice(0, SUMMARY_LENGTH).join(""))}${letters.length > SUMMARY_LENGTH && html`<span class="muted">… (more on its page)</span>`}</p>`}
<p class="muted small">${text(nameOf(requester))}${onBehalfOf && html` for ${text(nameOf(onBehalfOf))}`} · #${request.id.slice(-6)}</p></div>
<div class="side">${isWaiting ? html`<span class="badge warn">${progress}</span>` : badge(item)}
<p class="muted small">${isWaiting ? "" : `${progress} · `}${isOpen(item.state) ? html`${isWaiting ? "Expires" : "expires"} ${time(request.expiresAt, now)}` : time(item.since, now)}</p></div></li>`
}

const paging = ({ base, cursors, ...lists }: Inbox, list: "inbox" | "recent", next: string): Html | undefined => {
  const linkTo = (cursor: string | undefined, words: string): Html => {
    const kept = Object.entries({ ...cursors, [list]: cursor }).flatMap(([name, value]): Array<[string, string]> =>
      value ? [[name, value]] : []
    )
    return html`<a href="${base}/?${String(new URLSearchParams(kept))}">${words}</a>`
  }
  const { cursor } = lists[list]
  if (cursor === undefined && cursors[list] === undefined) return undefined
  return html`<p class="more actions">${cursors[list] && linkTo(undefined, "First page")}${cursor && linkTo(cursor, next)}</p>`
}

export const inboxPage = (page: Inbox): Html => {
  const { base, cursors, inbox, recent, reviewer } = page
  const waitingIds = new Set(inbox.items.map(({ request }) => request.id))
  const others = recent.items.filter(({ request }) => !waitingIds.has(request.id))
  const damaged = new Set([...(inbox.damaged ?? []), ...(recent.damaged ?? [])]).size
  const waiting =
    inbox.items.length > 0
      ? html`<ul class="rows">${inbox.items.map((item) => row(page, item, true))}</ul>`
      : html`<div class="empty"><p><strong>${cursors.inbox ? "There is nothing more." : "Nothing is waiting for you."}</strong></p><p class="muted">When a request needs your approval, it appears here.</p></div>`
  const ended =
    others.length > 0
      ? html`<ul class="rows">${others.map((item) => row(page, item, false))}</ul>`
      : html`<p class="empty muted">${recent.cursor || cursors.recent ? "No other requests on this page." : "No other requests yet."}</p>`
  return layout(
    base,
    reviewer,
    "Inbox",
    html`<h1>Inbox</h1>
${damaged > 0 && notice("warn", `${damaged} stored request${damaged === 1 ? "" : "s"} could not be read. Tell whoever runs this service.`)}
${card("Waiting for you", html`${waiting}${paging(page, "inbox", "More waiting requests")}`, html`<span class="muted small">Soonest to expire first</span>`)}
${card("Recent", html`${ended}${paging(page, "recent", "Older requests")}`)}`
  )
}
