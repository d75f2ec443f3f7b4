/** JSON, laid out so that what is shown is what runs. */
import * as Predicate from "effect/Predicate"
import { html } from "hono/html"
import { toVisibleJson } from "../../../core/internal/hiddenText.ts"
import type { Path } from "../../../core/internal/plainJson.ts"
import { REDACTED } from "../../../core/internal/Credential.ts"
import { hintOf } from "../editing.ts"
import { type Html, text } from "./layout.ts"

/** How much of one value a page shows: characters of JSON, in which each part counts for some more. */
const BUDGET = 200_000
const COST_OF_A_PART = 40
/** Deeper than this, indentation would leave no room on a phone, so the rest is shown as JSON. */
const MAX_NESTING = 8

export const none = (words: string): Html => html`<span class="none">${words}</span>`

/** It stops counting once it is over `limit`. */
const costOf = (value: unknown, limit: number): number => {
  if (!Predicate.isObjectOrArray(value)) return COST_OF_A_PART + String(value).length
  let cost = COST_OF_A_PART
  for (const key in value) if ((cost += key.length + costOf(Reflect.get(value, key), limit - cost)) > limit) break
  return cost
}

const inside = (redacted: ReadonlyArray<Path>, key: string): ReadonlyArray<Path> =>
  redacted.flatMap(([first, ...rest]) => (String(first) === key ? [rest] : []))

const showValue = (value: unknown, redacted: ReadonlyArray<Path>, depth: number): Html => {
  if (value === undefined) return none("not given")
  if (value === REDACTED && redacted.length > 0) return html`<span class="badge">Hidden secret</span>`
  if (value === "") return html`<span class="string"><span class="quote">""</span></span> ${none("empty text")}`
  if (Predicate.isString(value))
    return html`<span class="string"><span class="quote">"</span>${text(value)}<span class="quote">"</span></span>`
  if (!Predicate.isObjectOrArray(value)) return html`<code class="scalar">${String(value)}</code>`
  const isList = Array.isArray(value)
  const entries = Object.entries(value)
  if (entries.length === 0) return none(isList ? "empty list" : "no fields")
  if (depth >= MAX_NESTING) return html`<code>${text(JSON.stringify(value))}</code>`
  const part = ([key, item]: [string, unknown], index: number): Html =>
    html`<div><dt>${isList ? none(`item ${index + 1}`) : showKey(key)}</dt><dd>${showValue(item, inside(redacted, key), depth + 1)}</dd></div>`
  return html`<dl class="nested">${entries.map(part)}</dl>`
}

/** In quotes, if it could not otherwise be told from another. */
const showKey = (key: string): Html =>
  key === key.trim() && key !== "" ? text(key) : html`<span class="string">"${text(key)}"</span>`

export interface Shown {
  readonly html: Html
  /** Whether some of it was too large for the page, which the page then says in its place. */
  readonly isPartial: boolean
}

/** `declared` orders the fields, and adds those that were not given. */
export const showFields = (
  json: unknown,
  redacted: ReadonlyArray<Path>,
  declared: ReadonlyMap<string, unknown> = new Map()
): Shown => {
  let [left, isPartial] = [BUDGET, false]
  const withinBudget = (value: unknown, paths: ReadonlyArray<Path>): Html => {
    const cost = costOf(value, left)
    if (cost <= left) return ((left -= cost), showValue(value, paths, 0))
    isPartial = true
    return html`<span class="badge warn">Too large to show</span> ${none(`${Math.ceil(toVisibleJson(value).length / 1024)} KB. Download it to read it.`)}`
  }
  const keys = Predicate.isObject(json) ? [...new Set([...declared.keys(), ...Object.keys(json)])] : []
  if (!Predicate.isObject(json) || keys.length === 0 || costOf(keys, BUDGET) > BUDGET) {
    const whole = html`<div class="body"><div>${withinBudget(json, redacted)}</div></div>`
    return { html: whole, isPartial }
  }
  const rows = keys.map((key) => {
    const hint = hintOf(declared.get(key))
    const value = withinBudget(Object.hasOwn(json, key) ? json[key] : undefined, inside(redacted, key))
    return html`<div><dt>${showKey(key)}${hint && html`<span class="hint">${hint}</span>`}</dt><dd>${value}</dd></div>`
  })
  return { html: html`<dl class="fields">${rows}</dl>`, isPartial }
}

/** The earlier value of each top-level field that an edit changed. */
export const changedFields = (before: unknown, after: unknown): Readonly<Record<string, unknown>> => {
  const [old, current] = [new Map(Object.entries(before ?? {})), new Map(Object.entries(after ?? {}))]
  const keys = [...new Set([...old.keys(), ...current.keys()])]
  return Object.fromEntries(
    keys
      .filter((key) => JSON.stringify(old.get(key)) !== JSON.stringify(current.get(key)))
      .map((key) => [key, old.get(key)])
  )
}
