/**
 * Proof of who approved what, for an auditor who has only the document and the public keys.
 *
 * @module
 */
import * as Effect from "effect/Effect"
import type { ApprovalInvalidConfiguration } from "../core/ApprovalError.ts"
import { Argument, Setting } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { operation } from "../core/internal/telemetry.ts"
import type { Serialized } from "../core/internal/wire.ts"
import type { ApprovalKey } from "../keys/ApprovalKey.ts"
import type { LookupError } from "../keys/KeyProvider.ts"
import { ApprovalLedger, type StatusError } from "../request/ApprovalLedger.ts"
import { Internals } from "../request/internal/Ledger.ts"
import { readId } from "../request/internal/makeService.ts"
import { view } from "../request/internal/steps.ts"
import type { ApprovalSigner } from "../token/ApprovalSigner.ts"
import { Evidence, PublicKeys, toJwk } from "./internal/evidenceFormat.ts"
import { exporter, toEvidence } from "./internal/exporting.ts"
import * as Verifying from "./internal/verifying.ts"
import { Report, type VerifyError } from "./internal/verifying.ts"
import { voteKeyOf } from "./internal/voteKey.ts"

export { Evidence, PublicKeys, Report, type VerifyError }

export interface Options {
  /** By default the input is included, unless it holds a `Redacted` value. With `true`, those are in the clear. */
  readonly includeInput?: boolean | undefined
}

/**
 * One JSON document with the request, its input, policies, signed votes and events, signed as a whole by the
 * application's Ed25519 key.
 *
 * It always holds the input's digest, which confirms a guess of an input that was left out.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { Evidence } from "effect-approvals"
 *
 * const audit = Effect.fn(function* (id: string) {
 *   const report = yield* Evidence.verify(yield* Evidence.make(id), yield* Evidence.publicKeys)
 *   return report.verdict === "approved_by_people"
 * })
 * ```
 */
export const make: (
  id: string,
  options?: Options
) => Effect.Effect<Evidence, StatusError | LookupError, ApprovalLedger | ApprovalSigner> = Effect.fnUntraced(function* (
  id: string,
  options: Options = {}
) {
  const includeInput = yield* Argument.run(() =>
    Argument.optional(Format.flag, Argument.only(options, ["includeInput"]).includeInput, "include_input")
  )
  const ledger = (yield* ApprovalLedger)[Internals]
  return yield* toEvidence(ledger, yield* exporter, yield* view(ledger, yield* readId(id), "payloads"), includeInput)
}, operation("Evidence.make").traced)

/**
 * Checks a document against a JSON Web Key Set. Each may be an object, text or bytes, and needs no database or secret.
 *
 * Success means that the document is authentic. Read the `verdict`: a denial has valid evidence too.
 */
export const verify: (
  document: Evidence | Serialized,
  publicKeys: PublicKeys | Serialized
) => Effect.Effect<Report, VerifyError> = Verifying.verify

/** The signer's public key. Under `Approvals.layer`, those of the former secrets follow: remove any that has leaked. */
export const publicKeys: Effect.Effect<PublicKeys, LookupError, ApprovalLedger | ApprovalSigner> = Effect.gen(
  function* () {
    const own = yield* exporter
    const derived = (yield* ApprovalLedger)[Internals].secrets?.map(voteKeyOf) ?? []
    return { keys: (derived[0]?.keyId === own.keyId ? derived : [own]).map(({ key, keyId }) => toJwk(keyId, key)) }
  }
)

/** A key set from Ed25519 keys by their ids, for an application that has several. */
export const toPublicKeys = (
  keys: Readonly<Record<string, ApprovalKey>>
): Effect.Effect<PublicKeys, ApprovalInvalidConfiguration> =>
  Setting.run(() => ({
    keys: Object.entries(keys).map(([keyId, key]) =>
      key.algorithm === "ed25519" ? toJwk(keyId, key) : Setting.refuse("needs_ed25519", "keys")
    )
  }))
