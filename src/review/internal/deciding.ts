/** Signs a person's decision, and hands it to the ledger's rules. */
import * as Effect from "effect/Effect"
import type * as Action from "../../action/Action.ts"
import * as Failure from "../../core/ApprovalError.ts"
import { randomHex, sha256 } from "../../core/internal/crypto.ts"
import { fingerprintOf } from "../../keys/internal/Key.ts"
import type { KeyOutage } from "../../keys/internal/lookup.ts"
import { storedInput } from "../../request/internal/executing.ts"
import { readContent, withEveryKey, withKeysAtHand } from "../../request/internal/facts.ts"
import type { Ledger } from "../../request/internal/Ledger.ts"
import { classOf } from "../../request/internal/opening.ts"
import type { Viewer } from "../../request/internal/people.ts"
import { refuse } from "../../request/internal/rules/Decision.ts"
import { knowing } from "../../request/internal/rules/Facts.ts"
import { notAllowed } from "../../request/internal/rules/notAllowed.ts"
import { type Draft, type DraftRefusal, replace } from "../../request/internal/rules/opening.ts"
import { approvingRoles, bindingOf } from "../../request/internal/rules/standing.ts"
import { hasStarted, isOpen, type RequestRecord } from "../../request/internal/rules/state.ts"
import { addVotes, approvalRefusal, type VoteRefusal } from "../../request/internal/rules/voting.ts"
import { change, type Seen } from "../../request/internal/steps.ts"
import type { FindError } from "../../request/internal/store/loading.ts"
import { type Claims, signVote } from "../../request/internal/voteFormat.ts"
import { contentOfActor, contentOfVotes, verify, type VerifyError } from "../../request/internal/voting.ts"
import type { ApprovalSigner } from "../../token/ApprovalSigner.ts"
import { type Seat, viewAs } from "./viewing.ts"
import { applyChanges } from "./changes.ts"

export interface Desk {
  readonly ledger: Ledger
  readonly signer: ApprovalSigner["Service"]
  readonly actions: ReadonlyMap<string | undefined, Action.Action<unknown>>
}

export interface Ballot {
  readonly id: string
  readonly viewer: Viewer
  readonly reason: string | undefined
}

export type DenyError = Failure.ApprovalInvalidArgument | FindError | VerifyError | VoteRefusal
export type ApproveError = DenyError | Failure.ApprovalActionMismatch | Failure.ApprovalNotAllowed

const withEveryKeyFor =
  ({ viewer }: Ballot): typeof withEveryKey =>
  (ledger, loaded) =>
    Effect.map(withEveryKey(ledger, loaded), (facts) => knowing(facts, viewer.pseudonyms))

const signIn = (
  { ledger, signer }: Desk,
  { reason, viewer }: Ballot,
  { by, facts }: Seen & Seat,
  { opened, request }: RequestRecord,
  decision: Claims["decision"],
  roles: ReadonlyArray<string>
) =>
  Effect.forEach(
    roles,
    Effect.fnUntraced(function* (reviewerRole) {
      const key = yield* signer.keyFor(reviewerRole)
      const vote = signVote(key, {
        decision,
        issuedAt: facts.now,
        keyId: signer.keyId,
        requestDigest: sha256(opened.text),
        requestId: request.id,
        reviewer: by,
        reviewerRole,
        name: viewer.person?.name,
        reason,
        salt: facts.revocations.of(by).length > 0 ? randomHex() : undefined
      })
      return yield* verify(ledger, vote, fingerprintOf(key))
    })
  )

/** What is signed for must be what was shown and what would run, so the stored input must still give its digest. */
const readyToApprove = Effect.fnUntraced(function* ({ actions }: Desk, seen: Seen & Seat) {
  const refusal = approvalRefusal(seen.record, seen.facts, seen.by, seen.roles)
  if (refusal !== undefined) return yield* Effect.fail(refusal)
  const name = seen.record.opened.action
  const action = actions.get(name) ?? (yield* notAllowed(name === undefined ? "NoContent" : "UnknownAction"))
  return { action, snapshot: yield* storedInput(action, seen) }
})

export const approve = Effect.fnUntraced(function* (desk: Desk, ballot: Ballot): Effect.fn.Return<Seen, ApproveError> {
  const seen = yield* viewAs(desk.ledger, ballot.id, ballot.viewer, "payloads")
  const { by, record, unusedRoles } = seen
  const isRepeat = unusedRoles.length === 0 && record.votes.some((vote) => vote.by === by)
  if (isRepeat && (isOpen(record.state) || hasStarted(record.state))) return seen
  yield* readyToApprove(desk, seen)
  const votes = yield* signIn(desk, ballot, seen, record, "approve", unusedRoles)
  const step = { gather: withEveryKeyFor(ballot), loaded: seen, contentOf: contentOfVotes(votes, ballot.viewer.person) }
  return yield* change(desk.ledger, ballot.id, step, (before, facts) => addVotes(before, votes, facts))
})

export const deny = Effect.fnUntraced(function* (desk: Desk, ballot: Ballot): Effect.fn.Return<Seen, DenyError> {
  const seen = yield* viewAs(desk.ledger, ballot.id, ballot.viewer, "events")
  const { by, record, roles } = seen
  const denyLive = (id: string) => deny(desk, { ...ballot, id })
  if (record.replacedBy !== undefined) return yield* denyLive(record.replacedBy)
  if (record.votes.some((vote) => vote.by === by && vote.event === "denial_recorded")) return seen
  const votes = yield* signIn(desk, ballot, seen, record, "deny", roles.slice(0, 1))
  const step = { gather: withKeysAtHand, loaded: seen, contentOf: contentOfVotes(votes, ballot.viewer.person) }
  return yield* change(desk.ledger, ballot.id, step, (before, facts) => addVotes(before, votes, facts)).pipe(
    // It was edited a moment ago.
    Effect.catchTag("ApprovalWrongState", (error) => (error.replacedBy ? denyLive(error.replacedBy) : error))
  )
})

export const edit = Effect.fnUntraced(function* (
  desk: Desk,
  ballot: Ballot,
  changes: Readonly<Record<string, unknown>>
): Effect.fn.Return<Seen, ApproveError> {
  const { ledger } = desk
  const seen = yield* viewAs(ledger, ballot.id, ballot.viewer, "payloads")
  const { by, facts, record, stream } = seen
  const { action, snapshot: current } = yield* readyToApprove(desk, seen)
  const snapshot = yield* applyChanges(action, current, changes)
  if (snapshot === current) return yield* approve(desk, ballot)

  const draft: Draft = {
    request: {
      ...record.request,
      id: ledger.newId(),
      actionClass: yield* classOf(action, snapshot),
      actionDigest: snapshot.digest,
      salt: randomHex()
    },
    action: action.name,
    hasKey: record.opened.hasKey,
    hasRedacted: snapshot.redacted.length > 0 || undefined,
    replaces: record.request.id
  }
  // A trial gives the new request's text, which the editor's approval must sign before anything is written.
  const trial = replace(stream.requests, record, draft, by, facts)
  if (trial.record === undefined) return yield* Effect.fail(trial.refusal)
  const roles = approvingRoles(
    bindingOf(trial.record, ledger.policyOf).policies,
    trial.record.request,
    ballot.viewer.roles
  )
  const votes = yield* signIn(desk, ballot, seen, trial.record, "approve", roles)

  const opening = {
    note: yield* readContent(() => stream.contentOf(record.opened).note),
    payload: { text: snapshot.text, redacted: snapshot.redacted }
  }
  return yield* change<KeyOutage, VoteRefusal | DraftRefusal>(
    ledger,
    ballot.id,
    {
      gather: withEveryKeyFor(ballot),
      loaded: seen,
      contentOf: (one) =>
        "request" in one
          ? opening
          : "digest" in one.event
            ? contentOfVotes(votes, ballot.viewer.person)(one)
            : contentOfActor(ballot.viewer)(one)
    },
    (before, today, state) => {
      const refusal = approvalRefusal(before.record, today, by, seen.roles)
      if (refusal !== undefined) return refuse(before, refusal)
      const replaced = replace(state, before.record, draft, by, today)
      if (replaced.record === undefined) return replaced
      const approved = addVotes(replaced, votes, today)
      return approved.refusal === undefined ? approved : refuse(before, approved.refusal)
    }
  )
})
