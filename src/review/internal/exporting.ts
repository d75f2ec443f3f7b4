/** Writes and signs one request's evidence. */
import * as Effect from "effect/Effect"
import { ApprovalInvalidConfiguration, type ApprovalStoreUnavailable } from "../../core/ApprovalError.ts"
import { type ApprovalKey, sign } from "../../keys/internal/Key.ts"
import type { LookupError } from "../../keys/KeyProvider.ts"
import { detailsOf } from "../../request/internal/Details.ts"
import { readContent, signedTextOf as voteTextOf } from "../../request/internal/facts.ts"
import type { Ledger } from "../../request/internal/Ledger.ts"
import { standingOf } from "../../request/internal/rules/standing.ts"
import { voteEventsOf } from "../../request/internal/rules/state.ts"
import { toHistory } from "../../request/internal/Status.ts"
import type { Seen } from "../../request/internal/steps.ts"
import { ApprovalSigner } from "../../token/ApprovalSigner.ts"
import { type Evidence, signedTextOf, VERSION } from "./evidenceFormat.ts"

export interface Exporter {
  readonly keyId: string
  readonly key: ApprovalKey
}

export const exporter: Effect.Effect<Exporter, LookupError, ApprovalSigner> = ApprovalSigner.use(
  ({ key: lookUp, keyId }) =>
    Effect.flatMap(lookUp, (key) =>
      key.algorithm === "ed25519"
        ? Effect.succeed({ key, keyId })
        : new ApprovalInvalidConfiguration({ code: "needs_ed25519", field: "key" })
    )
)

/** It needs the payloads loaded. */
export const toEvidence = Effect.fnUntraced(function* (
  ledger: Ledger,
  { key, keyId }: Exporter,
  seen: Seen,
  includeInput: boolean | undefined
): Effect.fn.Return<Evidence, ApprovalStoreUnavailable> {
  const { facts, record, stream } = seen
  const { action, input, onBehalfOf, redacted, requester, status, votes } = yield* detailsOf(ledger, seen)
  const texts = yield* readContent(() => voteEventsOf(record).map((event) => voteTextOf(stream, event)))
  const people = [requester, ...(onBehalfOf ? [onBehalfOf] : []), ...votes].filter(({ id }) => id !== undefined)
  const { lacksPolicy, policies } = standingOf(record, facts)
  const unsigned = {
    schema_version: VERSION,
    request: record.opened.text,
    ...(action !== undefined && { action }),
    ...(input !== undefined && (includeInput ?? redacted.input.length === 0) && { input }),
    policies,
    lacks_policy: lacksPolicy,
    votes: votes.map(({ at, isValid }, index) => ({
      ...(texts[index] && { text: texts[index] }),
      at,
      counted: isValid
    })),
    people: [
      ...new Map(
        people.map(({ id, name, pseudonym }) => [pseudonym, { pseudonym, id, ...(name && { name }) }])
      ).values()
    ],
    events: record.events.flatMap(toHistory),
    state: status.state,
    exported_at: facts.now,
    key_id: keyId
  } as const
  return { ...unsigned, signature: sign(key, signedTextOf(unsigned)) }
})
