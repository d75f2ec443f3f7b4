/** The frame of every page, and its small parts. `html` escapes whatever is put into it. */
import { html, raw } from "hono/html"
import type { RequestState } from "../../../core/ApprovalError.ts"
import { splitHidden } from "../../../core/internal/hiddenText.ts"
import type { Status } from "../../../request/ApprovalLedger.ts"
import { labelOf, toSpan, toUtc } from "../../../review/internal/wording.ts"
import type { Reviewer } from "../../../review/Review.ts"
import type { toProblem } from "../problems.ts"
import { STYLE } from "./style.ts"

export type Html = ReturnType<typeof html>

export interface Frame {
  readonly base: string
  readonly reviewer: Reviewer
  /** Unix seconds. */
  readonly now: number
}

export const MARK = '<span class="mark">'

/** Anyone's text. It is kept apart from the direction of what is around it, and hides nothing. */
export const text = (value: string): Html =>
  html`<bdi>${splitHidden(value).map((piece) => (typeof piece === "string" ? piece : html`${raw(MARK)}${piece.mark}</span>`))}</bdi>`

export const time = (seconds: number, now: number): Html => {
  const distance = Math.abs(seconds - now)
  const words = seconds > now ? `in ${toSpan(distance)}` : distance < 60 ? "just now" : `${toSpan(distance)} ago`
  return html`<time datetime="${new Date(seconds * 1000).toISOString()}" title="${toUtc(seconds)}">${words}</time>`
}

export type Tone = "good" | "warn" | "bad" | "info"

export const TONES: Partial<Record<RequestState, Tone>> = {
  pending: "warn",
  scheduled: "info",
  approved: "good",
  executing: "info",
  succeeded: "good",
  denied: "bad",
  failed: "bad",
  unknown: "warn"
}

export const badge = (status: Status): Html =>
  html`<span class="badge ${TONES[status.state]}">${labelOf(status)}</span>`

export const notice = (tone: Tone, content: Html | string): Html =>
  html`<div class="notice ${tone}" role="${tone === "bad" ? "alert" : "status"}">${content}</div>`

export const card = (title: string, content: Html, aside?: Html): Html =>
  html`<section class="card"><div class="head"><h2>${title}</h2>${aside}</div>${content}</section>`

export const layout = (base: string, reviewer: Reviewer | undefined, title: string, content: Html): Html =>
  html`<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Approvals</title><style>${raw(STYLE)}</style></head>
<body><header class="top"><div><a class="brand" href="${base}/">Approvals</a>
${reviewer && html`<span class="muted small">Signed in as ${text(reviewer.name || reviewer.id)}${reviewer.tenant && html` · ${text(reviewer.tenant)}`}</span>`}</div></header>
<main>${content}</main></body></html>`

export const problemPage = (
  base: string,
  { body, status }: ReturnType<typeof toProblem>,
  signIn: string | undefined
): Html => {
  const [title, words] =
    status === 404
      ? ["Request not found", "It does not exist, or it is not one that you may see."]
      : status === 401
        ? ["Sign in first", "Only people who are signed in can see or decide requests."]
        : ["That did not work", body.message]
  const link =
    status === 401 ? signIn && html`<a href="${signIn}">Sign in</a>` : html`<a href="${base}/">Back to the inbox</a>`
  return layout(
    base,
    undefined,
    title,
    html`<div class="card empty tight"><h1>${title}</h1><p class="muted">${words}</p><p>${link}</p></div>`
  )
}
