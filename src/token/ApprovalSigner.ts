/**
 * Signs approvals. It belongs in the service that authenticates reviewers: it signs whatever role it is given.
 *
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import {
  type ApprovalInvalidArgument,
  ApprovalInvalidConfiguration,
  ApprovalKeyRoleNotAllowed
} from "../core/ApprovalError.ts"
import { Argument, Setting } from "../core/internal/Check.ts"
import * as Format from "../core/internal/Format.ts"
import { operation } from "../core/internal/telemetry.ts"
import { readMillis, type TimeSpan, unixSeconds } from "../core/internal/time.ts"
import { withSignature } from "../keys/internal/authenticate.ts"
import * as Key from "../keys/internal/Key.ts"
import { eagerLookupOf } from "../keys/internal/lookup.ts"
import * as KeyProvider from "../keys/KeyProvider.ts"
import { NonceSource } from "../nonce/NonceSource.ts"
import { ApprovalToken } from "./internal/Token.ts"
import { type Claims, VERSION_BY_ALGORITHM, writeClaims } from "./internal/tokenFormat.ts"
import { checkValidity, readLimits, type ValidityError, type ValidityOptions } from "./internal/validity.ts"

export interface Options extends ValidityOptions {
  /** Which of the provider's keys signs. By default `default`. */
  readonly keyId?: string | undefined
}

/** Give either `expiresIn` or `expiresAt`. Times are Unix seconds. */
export type IssueOptions = {
  readonly actionDigest: string
  readonly reviewerRole: string
  /** By default, now. */
  readonly issuedAt?: number | undefined
  /** For reproducible tests. By default, 128 random bits. */
  readonly nonce?: string | undefined
} & (
  | { readonly expiresIn: TimeSpan; readonly expiresAt?: undefined }
  | { readonly expiresAt: number; readonly expiresIn?: undefined }
)

export type SigningKeyError = KeyProvider.LookupError | ApprovalKeyRoleNotAllowed
export type IssueError = ApprovalInvalidArgument | ValidityError | SigningKeyError

/** The service. Build it with {@link layer}. */
export class ApprovalSigner extends Context.Service<
  ApprovalSigner,
  {
    readonly keyId: string
    /** The key itself, which `Evidence` signs with. */
    readonly key: Effect.Effect<Key.ApprovalKey, KeyProvider.LookupError>
    /** The key that signs for a role. `Vote` signs with it too. */
    readonly keyFor: (reviewerRole: string) => Effect.Effect<Key.ApprovalKey, SigningKeyError>
    readonly issue: (options: IssueOptions) => Effect.Effect<ApprovalToken, IssueError>
  }
>()("effect-approvals/ApprovalSigner") {}

const readExpiry = ({ expiresAt, expiresIn }: IssueOptions, issuedAt: number): unknown => {
  if (expiresIn === undefined) return expiresAt
  if (expiresAt !== undefined) return Argument.refuse("invalid_expiry", "expires_at")
  return issuedAt + Math.floor(readMillis(Argument, expiresIn, "expires_in") / 1000)
}

const issuing = operation("ApprovalSigner.issue")

const make = Effect.fnUntraced(function* (options: Options) {
  const { keyId, limits } = yield* Setting.run(() => ({
    keyId: Setting.optional(Format.keyId, options.keyId, "key_id") ?? KeyProvider.DEFAULT_KEY_ID,
    limits: readLimits(Setting.only(options, ["keyId", "maxLifetimeSeconds", "clockSkewSeconds"]))
  }))
  const lookUp = eagerLookupOf(yield* KeyProvider.KeyProvider)
  const nonces = yield* NonceSource

  const signingKey = (): Effect.Effect<Key.ApprovalKey, KeyProvider.LookupError> =>
    Effect.flatMapEager(lookUp(keyId), (key) =>
      Key.canSign(key)
        ? Effect.succeed(key)
        : new ApprovalInvalidConfiguration({ code: "key_cannot_sign", field: "key" })
    )

  const keyFor = (reviewerRole: string): Effect.Effect<Key.ApprovalKey, SigningKeyError> =>
    Effect.flatMapEager(signingKey(), (key) =>
      Key.servesRole(key, reviewerRole) ? Effect.succeed(key) : new ApprovalKeyRoleNotAllowed()
    )

  const issueAt = (request: IssueOptions, now: number): Effect.Effect<ApprovalToken, IssueError> => {
    const given = Argument.run(() => {
      const actionDigest = Argument.expect(Format.digest, request.actionDigest, "action_digest")
      const reviewerRole = Argument.expect(Format.role, request.reviewerRole, "reviewer_role")
      const issuedAt = Argument.optional(Format.timestamp, request.issuedAt, "issued_at") ?? now
      const expiresAt = Argument.expect(Format.timestamp, readExpiry(request, issuedAt), "expires_at")
      return {
        actionDigest,
        reviewerRole,
        issuedAt,
        expiresAt,
        nonce: Argument.optional(Format.nonce, request.nonce, "nonce")
      }
    })
    if (Exit.isFailure(given)) return Exit.failCause(given.cause)
    const invalid = checkValidity(given.value, now, limits)
    if (invalid !== undefined) return invalid

    const { actionDigest, expiresAt, issuedAt, nonce = `nonce_${nonces.next()}`, reviewerRole } = given.value
    return Effect.mapEager(keyFor(reviewerRole), (key) => {
      const schemaVersion = VERSION_BY_ALGORITHM[key.algorithm]
      const claims: Claims = { schemaVersion, actionDigest, reviewerRole, expiresAt, nonce, issuedAt, keyId }
      const text = writeClaims(claims)
      return new ApprovalToken(claims, withSignature(text, Key.sign(key, text)))
    })
  }

  return ApprovalSigner.of({
    keyId,
    key: Effect.suspend(signingKey),
    keyFor: (reviewerRole) => Effect.suspend(() => keyFor(reviewerRole)),
    issue: (request) => issuing.counted((clock) => issueAt(request, unixSeconds(clock)))
  })
})

/**
 * A signer on the application's `KeyProvider`. Give the verifier the same limits: a stricter one refuses the tokens.
 *
 * @example
 * ```ts
 * import { Config, Layer } from "effect"
 * import { ApprovalSigner, KeyProvider } from "effect-approvals"
 *
 * const Signer = ApprovalSigner.layer().pipe(Layer.provide(KeyProvider.layerConfig(Config.Redacted("APPROVAL_KEY"))))
 * ```
 */
export const layer = (
  options: Options = {}
): Layer.Layer<ApprovalSigner, ApprovalInvalidConfiguration, KeyProvider.KeyProvider> =>
  Layer.fresh(Layer.effect(ApprovalSigner, make(options)))

/**
 * Signs one approval of one action. Authenticate the reviewer and check their role first.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { Action, ApprovalSigner, ApprovalToken } from "effect-approvals"
 *
 * const approve = Effect.gen(function* () {
 *   const actionDigest = yield* Action.digest({ refund: "A-1009", cents: 5000 })
 *   const reviewerRole = "role:org.example/finance"
 *   return ApprovalToken.serialize(yield* ApprovalSigner.issue({ actionDigest, reviewerRole, expiresIn: "5 minutes" }))
 * })
 * ```
 */
export const issue = (options: IssueOptions): Effect.Effect<ApprovalToken, IssueError, ApprovalSigner> =>
  ApprovalSigner.use((signer) => signer.issue(options))
