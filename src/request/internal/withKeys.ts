/** Runs a step that checks stored votes against today's keys, without ever waiting for a key while holding a lock. */
import * as Effect from "effect/Effect"
import type { ApprovalInvalidConfiguration, ApprovalKeyProviderUnavailable } from "../../core/ApprovalError.ts"
import type { Database } from "../../database/Database.ts"
import { authenticate } from "../../keys/internal/authenticate.ts"
import type { ApprovalKey } from "../../keys/internal/Key.ts"
import type { KeyProvider } from "../../keys/KeyProvider.ts"
import { change, type FindError } from "./entries.ts"
import type { Entry } from "./Entry.ts"
import type { Step, Today } from "./transitions.ts"

/** A provider that is down voids nothing: only a key that is known to be gone does. */
export type KeyOutage = ApprovalKeyProviderUnavailable | ApprovalInvalidConfiguration

/** Tries the step with the keys at hand. If it asked for others, it is discarded and tried again with those. */
export const changeWithKeys = Effect.fnUntraced(function* <E>(
  database: Database["Service"],
  provider: KeyProvider["Service"],
  id: string,
  known: Iterable<readonly [string, ApprovalKey]>,
  step: (entry: Entry, today: Omit<Today, "policyDigest">) => Step<E>
): Effect.fn.Return<Entry, E | FindError | KeyOutage> {
  const keys = new Map<string, ApprovalKey | undefined>(known)
  while (true) {
    const wanted = new Set<string>()
    const isAuthentic: Today["isAuthentic"] = (vote) => {
      if (!keys.has(vote.keyId)) wanted.add(vote.keyId)
      const key = keys.get(vote.keyId)
      return key !== undefined && authenticate(key, vote, "vote") === undefined
    }
    const result = yield* change(database, id, (entry, now): Step<E> => {
      const next = step(entry, { now, isAuthentic })
      return wanted.size === 0 ? next : { entry }
    })
    if (wanted.size === 0) return result
    for (const keyId of wanted) {
      keys.set(keyId, yield* Effect.catchTag(provider.get(keyId), "ApprovalUnknownKey", () => Effect.undefined))
    }
  }
})
