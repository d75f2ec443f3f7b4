/** What a person may see, and what they are told they can do. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Action from "../../action/Action.ts"
import { type ApprovalStoreUnavailable, ApprovalUnknownRequest } from "../../core/ApprovalError.ts"
import { sql } from "../../database/sql.ts"
import { Details, detailsOf, Heading, headingOf } from "../../request/internal/Details.ts"
import { storedInput } from "../../request/internal/executing.ts"
import { withoutRedacted } from "../../request/internal/hiding.ts"
import type { Ledger } from "../../request/internal/Ledger.ts"
import * as Pages from "../../request/internal/pages.ts"
import { pseudonymBeside, type Viewer } from "../../request/internal/people.ts"
import { knowing } from "../../request/internal/rules/Facts.ts"
import { approvingRoles, bindingOf, isValid, listedRoles } from "../../request/internal/rules/standing.ts"
import { isOpen } from "../../request/internal/rules/state.ts"
import { approvalRefusal, ineligibilityOf } from "../../request/internal/rules/voting.ts"
import { Status, statusOf } from "../../request/internal/Status.ts"
import { type Seen, view } from "../../request/internal/steps.ts"
import type { Depth, FindError } from "../../request/internal/store/loading.ts"

/** A row of an inbox. */
export const Item = Schema.Struct({ ...Status.fields, ...Heading.fields })
export type Item = typeof Item.Type

const { context: _, ...shownFields } = Details.fields

/** A request as one person sees it: with `Redacted` values hidden, and of the context only its summary. */
export const View = Schema.Struct({
  ...shownFields,
  canApprove: Schema.Boolean,
  canDeny: Schema.Boolean,
  /** Why they cannot approve a request that is open. */
  whyNot: Schema.optional(
    Schema.Literals([
      "AlreadyApproved",
      "OwnRequest",
      "RoleExcluded",
      "Revoked",
      "OtherSecret",
      "TooManyVotes",
      "NoPolicy",
      "ActionChanged"
    ])
  ),
  /** The fields that they may change. */
  editable: Schema.Array(Schema.String)
})
export type View = typeof View.Type

/** With the input's digest, a person could confirm a guess of a value that is hidden from them. */
export const withoutDigest = <A extends Status>({
  request: { actionDigest: _, salt: __, ...request },
  ...rest
}: A): Omit<A, "request"> & { readonly request: Omit<Status["request"], "actionDigest" | "salt"> } => ({
  ...rest,
  request
})

/** The same for a status in its own shape: if the input has a hidden value, its digest is all zeros. */
export const shownStatus = (seen: Seen): Status => {
  const status = statusOf(seen)
  return seen.record.opened.hasRedacted
    ? { ...status, request: { ...status.request, actionDigest: `sha256:${"0".repeat(64)}` } }
    : status
}

/** A viewer, on one request. */
export interface Seat {
  readonly by: string
  /** Those of their roles that any of its policies lists. */
  readonly roles: ReadonlyArray<string>
  /** Those in which they may approve, and have not. */
  readonly unusedRoles: ReadonlyArray<string>
}

/** There is none for another tenant's request, or one in whose classes they hold no role. */
export const seatOf = ({ facts, record }: Seen, viewer: Viewer): Seat | undefined => {
  const { request, votes } = record
  const { policies } = bindingOf(record, facts.policyOf)
  const roles = listedRoles(policies, viewer.roles)
  if (request.tenant !== viewer.tenant || roles.length === 0) return undefined
  const by = pseudonymBeside(viewer, request.requester)
  const hasUsed = (role: string): boolean =>
    votes.some(
      (vote) =>
        vote.by === by && vote.role === role && vote.event === "approval_recorded" && isValid(record, vote, facts)
    )
  return { by, roles, unusedRoles: approvingRoles(policies, request, roles).filter((role) => !hasUsed(role)) }
}

/** A request that they may not see is the same as none. */
export const viewAs = (
  ledger: Ledger,
  id: string,
  viewer: Viewer,
  depth: Depth
): Effect.Effect<Seen & Seat, FindError> =>
  Effect.flatMap(view(ledger, id, depth), (seen) => {
    const seat = seatOf(seen, viewer)
    return seat
      ? Effect.succeed({ ...seen, ...seat, facts: knowing(seen.facts, viewer.pseudonyms) })
      : new ApprovalUnknownRequest()
  })

const whyNotOf = Effect.fnUntraced(function* (
  seen: Seen & Seat,
  action: Action.Action<unknown> | undefined
): Effect.fn.Return<View["whyNot"]> {
  const refusal = approvalRefusal(seen.record, seen.facts, seen.by, seen.roles)
  if (refusal?._tag === "ApprovalIneligibleVote") {
    const { _tag } = refusal.reason
    return _tag === "OtherRequest" || _tag === "RoleNotAllowed" ? "RoleExcluded" : _tag
  }
  if (refusal !== undefined) return "NoPolicy"
  if (action === undefined || !(yield* Effect.isSuccess(storedInput(action, seen)))) return "ActionChanged"
  return seen.unusedRoles.length === 0 ? "AlreadyApproved" : undefined
})

export const toView = Effect.fnUntraced(function* (
  ledger: Ledger,
  seen: Seen & Seat,
  action: Action.Action<unknown> | undefined
): Effect.fn.Return<View, ApprovalStoreUnavailable> {
  const { context: _, ...shown } = withoutRedacted(yield* detailsOf(ledger, seen))
  const isUndecided = isOpen(seen.record.state)
  const whyNot = isUndecided ? yield* whyNotOf(seen, action) : undefined
  return {
    ...shown,
    status: shownStatus(seen),
    canApprove: isUndecided && whyNot === undefined,
    canDeny: isUndecided && ineligibilityOf(seen.record, seen.facts, { ...seen, decision: "deny" }) === undefined,
    whyNot,
    editable: isUndecided && (whyNot ?? "AlreadyApproved") === "AlreadyApproved" ? (action?.editable ?? []) : []
  }
})

export const toItem = (ledger: Ledger, seen: Seen): Effect.Effect<Item, ApprovalStoreUnavailable> =>
  Effect.map(headingOf(ledger, seen), (heading) => ({ ...shownStatus(seen), ...heading }))

/** Every request that they may see, newest first. */
export const recent = Effect.fnUntraced(function* (
  ledger: Ledger,
  viewer: Viewer,
  paging: Pages.Paging
): Effect.fn.Return<Pages.PageOf<Item>, ApprovalStoreUnavailable> {
  const open = yield* ledger.store.openBuckets
  const mayList = open.filter(
    ({ profile }) => !profile || listedRoles(bindingOf(profile, ledger.policyOf).policies, viewer.roles).length > 0
  )
  const buckets = [...Pages.CLOSED_STATES, ...mayList.map(({ bucket }) => bucket)]
  return yield* Pages.page(
    ledger,
    { buckets, where: [sql`tenant = ${viewer.tenant ?? ""}`], order: "newest" },
    paging,
    {
      depth: "notes",
      pick: (seen) => (seatOf(seen, viewer) ? toItem(ledger, seen) : Effect.undefined),
      readAtMost: paging.limit + 300
    }
  )
})
