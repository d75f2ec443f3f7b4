/** Gathers what the rules need to know of today. Keys are looked up, and signatures checked, while no lock is held. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { ApprovalStoreUnavailable } from "../../core/ApprovalError.ts"
import { sha256 } from "../../core/internal/crypto.ts"
import { unavailable } from "../../database/Database.ts"
import { authenticate } from "../../keys/internal/authenticate.ts"
import type { ApprovalKey } from "../../keys/internal/Key.ts"
import { currentKey, type KeyOutage, stillVouches } from "../../keys/internal/lookup.ts"
import type { Ledger } from "./Ledger.ts"
import type { VoteRecorded } from "./rules/events.ts"
import type { Facts } from "./rules/Facts.ts"
import { isOpen, type RequestRecord, voteEventsOf } from "./rules/state.ts"
import type { Loaded } from "./store/loading.ts"
import type { Stream } from "./store/rows.ts"
import { parseVote } from "./voteFormat.ts"

export type Gather<E> = (ledger: Ledger, loaded: Loaded) => Effect.Effect<Facts, E>

/** Content is unsealed as it is read, which throws if it is damaged. */
export const readContent = <A>(read: () => A): Effect.Effect<A, ApprovalStoreUnavailable> =>
  Effect.try({ try: read, catch: () => unavailable("Corrupt") })

export const signedTextOf = (stream: Stream, vote: VoteRecorded): string | undefined =>
  vote.text ?? stream.contentOf(vote).note?.vote

/** Trusts nothing of the event: the signed text must say the same, of this very request. */
const isAuthentic = (
  key: ApprovalKey | undefined,
  { opened }: RequestRecord,
  event: VoteRecorded,
  text: string | undefined
): boolean => {
  const parsed = parseVote(text)
  if (key === undefined || Exit.isFailure(parsed)) return false
  const vote = parsed.value
  return (
    vote.decision === "approve" &&
    vote.reviewer === event.by &&
    vote.reviewerRole === event.role &&
    vote.keyId === event.keyId &&
    vote.requestDigest === sha256(opened.text) &&
    sha256(vote.text) === event.digest &&
    authenticate(key, vote, "vote") === undefined
  )
}

const byFingerprint = (key: ApprovalKey | undefined, record: RequestRecord, vote: VoteRecorded): boolean =>
  vote.fingerprint === undefined
    ? isAuthentic(key, record, vote, vote.text)
    : stillVouches(key, vote.fingerprint, vote.role)

const gather = Effect.fnUntraced(function* <E1, E2>(
  { policyOf, unknownAfterSeconds }: Ledger,
  { revocations, stream }: Loaded,
  lookUp: (keyId: string) => Effect.Effect<ApprovalKey | undefined | "unavailable", E1>,
  check: (key: ApprovalKey | undefined, record: RequestRecord, vote: VoteRecorded) => Effect.Effect<boolean, E2>
): Effect.fn.Return<Facts, E1 | E2> {
  const vouched = new Map<string, boolean>()
  const record = stream.requests.at(-1)
  if (record !== undefined && (isOpen(record.state) || record.state === "unknown")) {
    for (const [keyId, votes] of Map.groupBy(voteEventsOf(record), (vote) => vote.keyId)) {
      const key = yield* lookUp(keyId)
      if (key === "unavailable") continue
      // An event that only claims another's digest must not be vouched for by it.
      for (const vote of votes) vouched.set(vote.digest, !vouched.has(vote.digest) && (yield* check(key, record, vote)))
    }
  }
  // The time is read last, since a key lookup may be slow.
  const nowMillis = yield* Clock.currentTimeMillis
  return { now: Math.floor(nowMillis / 1000), nowMillis, unknownAfterSeconds, policyOf, revocations, vouched }
})

const quickly = (key: ApprovalKey | undefined, record: RequestRecord, vote: VoteRecorded) =>
  Effect.succeed(byFingerprint(key, record, vote))

/** For reads, denials and cancellations, which an outage of the keys must not stop. */
export const withKeysAtHand: Gather<never> = (ledger, loaded) =>
  gather(
    ledger,
    loaded,
    (keyId) => Effect.orElseSucceed(currentKey(ledger.lookUpKey, keyId), () => "unavailable" as const),
    quickly
  )

export const withEveryKey: Gather<KeyOutage> = (ledger, loaded) =>
  gather(ledger, loaded, (keyId) => currentKey(ledger.lookUpKey, keyId), quickly)

/** For a start. It needs the notes to have been loaded. */
export const withEverySignature: Gather<KeyOutage | ApprovalStoreUnavailable> = (ledger, loaded) =>
  gather(
    ledger,
    loaded,
    (keyId) => currentKey(ledger.lookUpKey, keyId),
    (key, record, vote) => readContent(() => isAuthentic(key, record, vote, signedTextOf(loaded.stream, vote)))
  )
