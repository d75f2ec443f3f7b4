/** The commands that only look. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { type ApprovalStoreUnavailable, RequestState } from "../core/ApprovalError.ts"
import { Argument } from "../core/internal/Check.ts"
import { toVisibleJson } from "../core/internal/hiddenText.ts"
import { type Details, detailsOf, headingOf } from "../request/internal/Details.ts"
import { withoutRedacted } from "../request/internal/hiding.ts"
import { Internals } from "../request/internal/Ledger.ts"
import * as Pages from "../request/internal/pages.ts"
import { isOpen } from "../request/internal/rules/state.ts"
import { statusOf } from "../request/internal/Status.ts"
import { withoutDigest } from "../review/internal/viewing.ts"
import { labelOf, nameOf, toDeed, toNeed, toSpan, toUtc } from "../review/internal/wording.ts"
import type { Command } from "./Command.ts"
import { printJson, printLines, table, withProgress } from "./terminal.ts"

const isState = Schema.is(RequestState)

export const list: Command = Effect.fnUntraced(function* ({ ledger: { [Internals]: ledger } }, _, flags) {
  const { cursor, limit, tenant } = flags
  const state = yield* Argument.run(() =>
    Argument.optional({ code: "invalid_state", is: isState }, flags.state, "state")
  )
  const page = yield* Pages.list(
    ledger,
    { state, actionClass: flags.class, tenant, cursor, limit: Number(limit) },
    "notes",
    (seen, status) => Effect.map(headingOf(ledger, seen), (heading) => withoutDigest({ ...status, ...heading }))
  )
  if (flags.json) return yield* printJson(page, 2)
  const rows = page.items.map(
    ({ action, approvedCount, request, requester, requiredCount, since, state: itsState }) => [
      request.id,
      itsState,
      action ?? request.actionClass,
      request.tenant ?? "-",
      nameOf(requester),
      `${approvedCount}/${requiredCount}`,
      toUtc(since)
    ]
  )
  yield* printLines([
    ...(rows.length > 0
      ? table([["ID", "STATE", "ACTION", "TENANT", "REQUESTER", "APPROVALS", "SINCE"], ...rows])
      : ["No requests."]),
    ...(page.damaged ?? []).map((id) => `${id} is damaged.`),
    page.cursor && `There are more: add --cursor ${page.cursor}`
  ])
})

const section = (title: string, json: unknown): ReadonlyArray<string> =>
  json === undefined
    ? []
    : [
        "",
        title,
        ...toVisibleJson(json, 2)
          .split("\n")
          .map((line) => `  ${line}`)
      ]

const describe = (details: Omit<Details, "context">): ReadonlyArray<string> => {
  const { action, delaySeconds, description, onBehalfOf, requester, status, summary } = details
  const { blocked, notBefore, replacedBy, request, state } = status
  const facts = {
    Request: request.id,
    Action: [action ?? request.actionClass, description].filter(Boolean).join(": "),
    State: `${labelOf(status)} (${state}) since ${toUtc(status.since)}`,
    Blocked: blocked,
    "Replaced by": replacedBy,
    "Asked again as": details.askedAgainAs,
    Tenant: request.tenant,
    "Asked by": nameOf(requester) + (onBehalfOf ? ` on behalf of ${nameOf(onBehalfOf)}` : ""),
    "Their claim": summary,
    Approvals: `${status.approvedCount} of ${status.requiredCount}`,
    "Still needed": details.needs.map(toNeed).join("; "),
    "Cooling-off": delaySeconds > 0 && toSpan(delaySeconds) + (notBefore ? `, until ${toUtc(notBefore)}` : ""),
    Expires: isOpen(state) && toUtc(request.expiresAt),
    "Idempotency key": status.idempotencyKey,
    Content: details.isErased
      ? "Erased"
      : Object.values(details.redacted).flat().length > 0 && "Secret values are hidden"
  }
  const saying = (reason: string | undefined): string => (reason ? `: ${reason}` : "")
  return [
    ...table(
      Object.entries(facts).flatMap(([name, value]) =>
        Predicate.isString(value) && value !== "" ? [[name, value]] : []
      )
    ),
    ...section("Input", details.input),
    ...section("Before the edit", details.editedFrom),
    ...section("Result", details.result),
    ...(details.earlier.length > 0 ? ["", "Earlier attempts"] : []),
    ...details.earlier.map((one) => `  ${one.id}  ${one.cause ?? one.state}${saying(one.reason)}`),
    "",
    "History",
    ...details.history.map(
      (entry) =>
        `  ${toUtc(entry.at)}  ${entry.by ? `${nameOf({ ...entry, pseudonym: entry.by })} ` : ""}${toDeed(entry)}${saying(entry.reason)}`
    )
  ]
}

export const show: Command = Effect.fnUntraced(function* ({ ledger }, id, { json }) {
  const { context: _, ...details } = withoutRedacted(yield* ledger.details(id))
  yield* json ? printJson({ ...details, status: withoutDigest(details.status) }, 2) : printLines(describe(details))
})

interface Finding {
  readonly id: string
  readonly problem: "unknown_outcome" | "no_policy" | "action_mismatch" | "undelivered_events" | "damaged"
  readonly next: string
}

const damaged = (id: string): Finding => ({
  id,
  problem: "damaged",
  next: "Run check, keep a copy of the database, and compare it with a backup."
})

const NEXT = {
  no_policy: "Add a policy for each of its classes, or: effect-approvals cancel",
  action_mismatch: "Deploy a schema that reads its input as it was approved, or: effect-approvals cancel"
}

export const stuck: Command = Effect.fnUntraced(function* ({ ledger: { [Internals]: ledger } }, _, { json }) {
  const findings: Array<Finding> = []
  const search = Effect.gen(function* () {
    yield* Pages.recordOverdue(ledger)
    const buckets = [
      "unknown",
      ...(yield* Pages.openBucketsWhere(ledger, ({ lacksPolicy }, { isBlocked }) => lacksPolicy || isBlocked))
    ]
    const lost = yield* Pages.forEachRequest(
      ledger,
      { buckets, where: [], order: "oldest" },
      "events",
      (seen): Effect.Effect<void, ApprovalStoreUnavailable> => {
        const {
          blocked,
          idempotencyKey,
          request: { id },
          state
        } = statusOf(seen)
        const next = `Ask the other system about ${idempotencyKey}, then: effect-approvals resolve ${id} --outcome succeeded|failed --by YOU`
        if (state === "unknown") findings.push({ id, problem: "unknown_outcome", next })
        if (blocked) findings.push({ id, problem: blocked, next: `${NEXT[blocked]} ${id}` })
        return Effect.void
      }
    )
    findings.push(...lost.map(damaged))
    for (let backlogs = yield* ledger.store.outbox.undelivered("", 1000); backlogs.length > 0;) {
      for (const { failures, id } of backlogs) {
        const next =
          failures > 0
            ? `onEvent has failed ${failures} times. Repair it, and the worker tries again.`
            : "Check that a worker with onEvent is running."
        findings.push({ id, problem: "undelivered_events", next })
      }
      backlogs = yield* ledger.store.outbox.undelivered(backlogs.at(-1)?.id ?? "", 1000)
    }
  })
  yield* withProgress(() => "Searching", search)
  if (json) return yield* printJson(findings, 2)
  yield* printLines(
    findings.length === 0
      ? ["Nothing is stuck."]
      : table([["ID", "PROBLEM", "NEXT STEP"], ...findings.map(({ id, next, problem }) => [id, problem, next])])
  )
})

export const check: Command = Effect.fnUntraced(function* ({ ledger: { [Internals]: ledger } }, _, { json }) {
  yield* withProgress(() => "Checking the tables", ledger.store.database.checkIntegrity)
  let requests = 0
  const lost = yield* withProgress(
    () => `Read ${requests} requests`,
    Pages.forEachRequest(ledger, { buckets: undefined, where: [], order: "oldest" }, "payloads", (seen) =>
      Effect.map(detailsOf(ledger, seen), () => void requests++)
    )
  )
  yield* json
    ? printJson({ requests, damaged: lost }, 2)
    : printLines([
        `The tables are sound, and ${requests} requests read whole.`,
        ...lost.map((id) => `${id} is damaged.`)
      ])
  return lost.length === 0 ? undefined : false
})
