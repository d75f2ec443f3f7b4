/** Votes, cancellations and revocations. */
import * as Effect from "effect/Effect"
import type * as Failure from "../../core/ApprovalError.ts"
import { sha256 } from "../../core/internal/crypto.ts"
import { nowInSeconds } from "../../core/internal/time.ts"
import { authenticate } from "../../keys/internal/authenticate.ts"
import { fingerprintOf } from "../../keys/internal/Key.ts"
import type { LookupError } from "../../keys/KeyProvider.ts"
import { withEveryKey, withKeysAtHand } from "./facts.ts"
import type { Ledger } from "./Ledger.ts"
import { type Identity, type Person, pseudonymBeside } from "./people.ts"
import { recount } from "./rules/Decision.ts"
import type { CancelCause } from "./rules/events.ts"
import type { Change } from "./rules/state.ts"
import * as Rules from "./rules/voting.ts"
import { change, type Seen, unlessLost } from "./steps.ts"
import type { Content } from "./store/content.ts"
import type { FindError } from "./store/loading.ts"
import type { ParsedVote } from "./voteFormat.ts"

export type VerifyError = LookupError | Failure.ApprovalInvalidSignature | Failure.ApprovalKeyRoleNotAllowed

/** A vote that this process has just signed with the key of `signedWith` needs no check against that same key. */
export const verify = Effect.fnUntraced(function* (
  ledger: Ledger,
  vote: ParsedVote,
  signedWith?: string
): Effect.fn.Return<Rules.Verified, VerifyError> {
  const key = yield* ledger.lookUpKey(vote.keyId)
  const fingerprint = fingerprintOf(key)
  const refusal = fingerprint === signedWith && key.roles === undefined ? undefined : authenticate(key, vote, "vote")
  return refusal === undefined ? { vote, fingerprint } : yield* Effect.fail(refusal)
})

export const contentOfVotes =
  (votes: ReadonlyArray<Rules.Verified>, by?: Person) =>
  ({ event }: Change): Content => {
    const vote = "digest" in event ? votes.find((one) => sha256(one.vote.text) === event.digest)?.vote : undefined
    const text = vote && Rules.holdsContent(vote) ? vote.text : undefined
    return vote && (by ?? text) ? { note: { by, vote: text } } : {}
  }

export const submit = (
  ledger: Ledger,
  verified: Rules.Verified
): Effect.Effect<Seen, LookupError | FindError | Rules.VoteRefusal> => {
  const { decision, requestId } = verified.vote
  const step = { gather: decision === "deny" ? withKeysAtHand : withEveryKey, contentOf: contentOfVotes([verified]) }
  return change(ledger, requestId, step, (before, facts) => Rules.addVote(before, verified, facts))
}

/** Seals the name of whoever made a change beside the event that names them. */
export const contentOfActor =
  (by: Identity | undefined) =>
  ({ event }: Change): Content =>
    by?.person && "by" in event && by.pseudonyms.some((one) => one === event.by) ? { note: { by: by.person } } : {}

export const cancel = (
  ledger: Ledger,
  id: string,
  cause: CancelCause,
  by?: Identity
): Effect.Effect<Seen, FindError | Failure.ApprovalTooLate> =>
  change(ledger, id, { gather: withKeysAtHand, contentOf: contentOfActor(by), followsEdits: true }, (before, facts) =>
    Rules.cancel(before, cause, by && pseudonymBeside(by, before.record.request.requester), facts)
  )

/** Records that a request's standing has changed without a vote. */
export const recordStanding = (ledger: Ledger, id: string): Effect.Effect<Seen, FindError> =>
  change(ledger, id, { gather: withKeysAtHand }, recount)

/** The revocation holds from its own commit. Recording it in each request then updates the history and the inbox. */
export const revoke = Effect.fnUntraced(function* (
  ledger: Ledger,
  entry: { readonly who: Identity; readonly by: Identity; readonly tenant: string | undefined }
): Effect.fn.Return<void, Failure.ApprovalStoreUnavailable> {
  yield* ledger.store.revocations.append({ ...entry, isRevoked: true })
  const ids = yield* ledger.store.approvedBy(entry.who.pseudonyms, yield* nowInSeconds)
  yield* Effect.forEach(ids, (id) => unlessLost(recordStanding(ledger, id)), { concurrency: 64, discard: true })
})
