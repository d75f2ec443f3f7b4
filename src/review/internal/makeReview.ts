/** `Review`'s operations: each reads the reviewer, and then takes a view or a decision. */
import * as Effect from "effect/Effect"
import type * as Action from "../../action/Action.ts"
import { Argument } from "../../core/internal/Check.ts"
import { operation } from "../../core/internal/telemetry.ts"
import * as Formats from "../../request/internal/formats.ts"
import { Internals } from "../../request/internal/Ledger.ts"
import { readId } from "../../request/internal/makeService.ts"
import * as Pages from "../../request/internal/pages.ts"
import { identify, type Reviewer, toViewer, type Viewer } from "../../request/internal/people.ts"
import type { ListError, StatusError } from "../../request/internal/Service.ts"
import type { Status } from "../../request/internal/Status.ts"
import * as Deciding from "./deciding.ts"
import { type Item, recent, shownStatus, toItem, toView, type View, viewAs } from "./viewing.ts"

export interface DecisionOptions {
  /** Up to 2,000 characters. It is signed with the vote, and a denial's reaches the agent. */
  readonly reason?: string | undefined
}

type List = (reviewer: Reviewer, options?: Pages.PageOptions) => Effect.Effect<Pages.PageOf<Item>, ListError>

export interface Service {
  readonly [Internals]: Deciding.Desk
  readonly inbox: List
  readonly recent: List
  readonly get: (id: string, reviewer: Reviewer) => Effect.Effect<View, StatusError>
  readonly approve: (
    id: string,
    reviewer: Reviewer,
    options?: DecisionOptions
  ) => Effect.Effect<Status, Deciding.ApproveError>
  readonly deny: (
    id: string,
    reviewer: Reviewer,
    options?: DecisionOptions
  ) => Effect.Effect<Status, Deciding.DenyError>
  readonly edit: (
    id: string,
    reviewer: Reviewer,
    changes: Readonly<Record<string, unknown>>,
    options?: DecisionOptions
  ) => Effect.Effect<Status, Deciding.ApproveError>
}

const traced = (name: keyof Service & string) => operation(`Review.${name}`).traced

export const makeReview = (
  ledger: Deciding.Desk["ledger"],
  signer: Deciding.Desk["signer"],
  actions: ReadonlyArray<Action.Action<unknown>>
): Service => {
  const desk: Deciding.Desk = { ledger, signer, actions: new Map(actions.map((action) => [action.name, action])) }

  const readViewer = (reviewer: Reviewer): Viewer =>
    toViewer(identify(ledger.secrets ?? Argument.refuse("needs_secret", "reviewer"), reviewer, "reviewer"), reviewer)

  const readList = (reviewer: Reviewer, options: Pages.PageOptions = {}) =>
    Argument.run(() => ({
      viewer: readViewer(reviewer),
      paging: Pages.readPaging(Argument.only(options, ["cursor", "limit"]))
    }))

  const readBallot = (id: string, reviewer: Reviewer, options: DecisionOptions = {}) =>
    Effect.flatMap(readId(id), () =>
      Argument.run(() => {
        const { reason } = Argument.only(options, ["reason"])
        // A form sends an empty field for a reason that was not given.
        return {
          id,
          viewer: readViewer(reviewer),
          reason: reason === "" ? undefined : Argument.optional(Formats.reason, reason, "reason")
        }
      })
    )

  return {
    [Internals]: desk,

    inbox: Effect.fnUntraced(function* (reviewer, options) {
      const { paging, viewer } = yield* readList(reviewer, options)
      return yield* Pages.inbox(ledger, viewer, paging, "notes", (seen) => toItem(ledger, seen))
    }, traced("inbox")),

    recent: Effect.fnUntraced(function* (reviewer, options) {
      const { paging, viewer } = yield* readList(reviewer, options)
      return yield* recent(ledger, viewer, paging)
    }, traced("recent")),

    get: Effect.fnUntraced(function* (id, reviewer) {
      const seen = yield* viewAs(ledger, id, (yield* readBallot(id, reviewer)).viewer, "everything")
      return yield* toView(ledger, seen, desk.actions.get(seen.record.opened.action))
    }, traced("get")),

    approve: Effect.fnUntraced(function* (id, reviewer, options) {
      return shownStatus(yield* Deciding.approve(desk, yield* readBallot(id, reviewer, options)))
    }, traced("approve")),

    deny: Effect.fnUntraced(function* (id, reviewer, options) {
      return shownStatus(yield* Deciding.deny(desk, yield* readBallot(id, reviewer, options)))
    }, traced("deny")),

    edit: Effect.fnUntraced(function* (id, reviewer, changes, options) {
      return shownStatus(yield* Deciding.edit(desk, yield* readBallot(id, reviewer, options), changes))
    }, traced("edit"))
  }
}
