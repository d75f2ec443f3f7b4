// Never run. `tsc` checks that each operation has exactly these errors and requirements.
import { Config, Context, Effect, type Layer, Match, Redacted, Schema } from "effect"
import * as A from "effect-approvals"
import { ApprovalTool } from "effect-approvals/ai"
import { PostgresDatabase } from "effect-approvals/postgres"
import { SqliteDatabase } from "effect-approvals/sqlite"
import { expectTypeOf } from "vitest"

type Tag<E> = E extends { readonly _tag: infer T } ? T : E
declare function of<X, E, R>(effect: Effect.Effect<X, E, R>): [errors: Tag<E>, needs: R]
declare function ofLayer<X, E, R>(layer: Layer.Layer<X, E, R>): [errors: Tag<E>, needs: R]

class Bank extends Context.Service<Bank, { readonly pay: Effect.Effect<number, "declined"> }>()("Bank") {}
const pay = () => Bank.use((bank) => bank.pay)
const Refund = A.Action.define("refund", Schema.Struct({ cents: Schema.Int }))
const [input, text, bytes] = [{ cents: 1 }, "", new Uint8Array()]
const expected = { actionDigest: text, reviewerRole: text }

type Argument = "ApprovalInvalidArgument"
type Configuration = "ApprovalInvalidConfiguration"
type Store = "ApprovalStoreUnavailable"
type Lookup = "ApprovalUnknownKey" | "ApprovalKeyProviderUnavailable" | Configuration
type Signing = Lookup | "ApprovalKeyRoleNotAllowed"
type Validity = "ApprovalInvalidLifetime" | "ApprovalLifetimeExceeded" | "ApprovalNotYetValid" | "ApprovalExpired"
type Parse = "ApprovalMalformed" | "ApprovalLegacyTokenDisabled"
type Claim = Argument | "ApprovalNonceStoreUnavailable" | "ApprovalClockRollback"
type Mismatch = "ApprovalActionMismatch" | "ApprovalReviewerRoleMismatch"
type Consume = Parse | Signing | "ApprovalInvalidSignature" | Validity | Claim | "ApprovalReplayed" | Mismatch
type Keys = A.KeyProvider.KeyProvider
type Nonces = A.NonceStore.NonceStore
type Signer = A.ApprovalSigner.ApprovalSigner
type Verifier = A.ApprovalVerifier.ApprovalVerifier

// Tokens
expectTypeOf(of(A.Action.digest(input))).toEqualTypeOf<[Argument, never]>()
expectTypeOf(of(Refund.digest(input))).toEqualTypeOf<[Argument, never]>()
expectTypeOf(of(A.ApprovalKey.hmac(bytes))).toEqualTypeOf<[Configuration, never]>()
expectTypeOf(of(A.ApprovalKey.ed25519(text))).toEqualTypeOf<[Configuration, never]>()
expectTypeOf(of(A.ApprovalToken.parse(text))).toEqualTypeOf<[Parse, never]>()
expectTypeOf(of(A.ApprovalReceipt.parse(text))).toEqualTypeOf<["ApprovalMalformed", never]>()
expectTypeOf(of(A.NonceStore.claim(text, { expiresAt: 1, now: 0 }))).toEqualTypeOf<[Claim, Nonces]>()
expectTypeOf(of(A.NonceStore.resetClock)).toEqualTypeOf<[Store, A.Database]>()
expectTypeOf(of(A.ApprovalSigner.issue({ ...expected, expiresAt: 1 }))).toEqualTypeOf<
  [Argument | Validity | Signing, Signer]
>()
expectTypeOf(of(A.ApprovalVerifier.consume(text, expected))).toEqualTypeOf<[Consume, Verifier]>()
expectTypeOf(of(A.ApprovalVerifier.consumeAuthorization(bytes, expected))).toEqualTypeOf<[Consume, Verifier]>()
expectTypeOf(of(A.ApprovalVerifier.dispatch(text, expected, pay()))).toEqualTypeOf<
  [Consume | "declined", Verifier | Bank]
>()
expectTypeOf(of(A.ApprovalVerifier.guard(Refund, expected, pay)(input, text))).toEqualTypeOf<
  [Consume | "declined", Verifier | Bank]
>()

// @ts-expect-error A bare number would be milliseconds.
A.ApprovalSigner.issue({ ...expected, expiresIn: 3600 })
// @ts-expect-error There is one expiry.
A.ApprovalSigner.issue({ ...expected, expiresIn: "1 minute", expiresAt: 1 })
// @ts-expect-error A bare number would be milliseconds.
SqliteDatabase.layer({ path: text, lockTimeout: 5 })
// @ts-expect-error The URL holds a password.
PostgresDatabase.layer({ url: text })

// Handling every tag leaves no error.
const handled = Effect.catchTags(A.ApprovalToken.parse(text), {
  ApprovalMalformed: () => Effect.void,
  ApprovalLegacyTokenDisabled: () => Effect.void
})
expectTypeOf(of(handled)).toEqualTypeOf<[never, never]>()
const codeOf = Match.type<A.NonceStore.ClaimError>().pipe(
  Match.tagsExhaustive({
    ApprovalInvalidArgument: () => "other" as const,
    ApprovalClockRollback: ({ code }) => code,
    ApprovalNonceStoreUnavailable: ({ code }) => code
  })
)
expectTypeOf(codeOf).returns.toEqualTypeOf<"other" | "clock_rollback" | "nonce_store_unavailable">()

// Layers
type Evaluator = A.QuorumEvaluator.QuorumEvaluator
expectTypeOf(ofLayer(A.KeyProvider.layerKey(bytes))).toEqualTypeOf<[Configuration, never]>()
expectTypeOf(ofLayer(A.KeyProvider.layerMap(new Map()))).toEqualTypeOf<[never, never]>()
expectTypeOf(ofLayer(A.KeyProvider.layer(() => Effect.as(pay(), bytes)))).toEqualTypeOf<[never, Bank]>()
expectTypeOf(ofLayer(A.KeyProvider.layerConfig(Config.Redacted("KEY")))).toEqualTypeOf<
  [Configuration | "ConfigError", never]
>()
expectTypeOf(ofLayer(A.NonceStore.layerMemory())).toEqualTypeOf<[Configuration, never]>()
expectTypeOf(ofLayer(A.NonceStore.layerDatabase)).toEqualTypeOf<[never, A.Database]>()
expectTypeOf(ofLayer(SqliteDatabase.layer({ path: text }))).toEqualTypeOf<[Configuration | Store, never]>()
expectTypeOf(PostgresDatabase.layer({ url: Redacted.make(text) })).toEqualTypeOf(SqliteDatabase.layer({ path: text }))
expectTypeOf(ofLayer(A.ApprovalSigner.layer())).toEqualTypeOf<[Configuration, Keys]>()
expectTypeOf(ofLayer(A.ApprovalVerifier.layer())).toEqualTypeOf<[Configuration, Keys | Nonces]>()
expectTypeOf(ofLayer(A.ConsentVerifier.layer())).toEqualTypeOf<[Configuration, Keys | Nonces]>()
expectTypeOf(ofLayer(A.QuorumStore.layerDatabase)).toEqualTypeOf<[never, A.Database | Evaluator | Keys]>()
expectTypeOf(ofLayer(A.ApprovalLedger.layer())).toEqualTypeOf<[Configuration | Store, Keys | Evaluator | A.Database]>()

// Quorums
declare const authorization: A.ApprovalAuthorization.ApprovalAuthorization
const question = { actionClass: text, actionDigest: text, requesterRole: text, authorizations: [authorization] }
const { consumedAt, expiresAt, receipt, reviewerRole } = authorization
expectTypeOf(of(A.QuorumPolicy.make({ actionClass: text, requiredCount: 1, allowedReviewerRoles: [] }))).toEqualTypeOf<
  [Configuration, never]
>()
expectTypeOf(of(A.QuorumEvaluator.evaluate(question))).toEqualTypeOf<[Argument, Evaluator]>()
expectTypeOf(of(A.QuorumStore.collect({ ...question, progressDigest: text }))).toEqualTypeOf<
  [
    Argument | Store | "ApprovalClockRollback" | "ApprovalKeyProviderUnavailable" | Configuration,
    A.QuorumStore.QuorumStore
  ]
>()
// @ts-expect-error A receipt is not an authorization.
A.QuorumEvaluator.evaluate({ ...question, authorizations: [receipt] })
// @ts-expect-error Nor is a copy.
A.QuorumEvaluator.evaluate({ ...question, authorizations: [{ ...authorization }] })
// @ts-expect-error Nor is a look-alike.
A.QuorumEvaluator.evaluate({ ...question, authorizations: [{ receipt, reviewerRole, consumedAt, expiresAt }] })

// Requests
type Ledger = A.ApprovalLedger.ApprovalLedger
type Find = Argument | Store | "ApprovalUnknownRequest"
type Changed = "ApprovalPolicyChanged" | "ApprovalWrongState"
const voter = { reviewer: text, reviewerRole: text }
expectTypeOf(of(A.Principal.pseudonym(bytes, text))).toEqualTypeOf<[Argument, never]>()
expectTypeOf(of(A.Vote.approve(Refund, input, text, voter))).toEqualTypeOf<
  ["ApprovalMalformed" | Argument | "ApprovalActionMismatch" | Signing, Signer]
>()
expectTypeOf(A.Vote.deny).toEqualTypeOf(A.Vote.approve)
expectTypeOf(of(A.ApprovalLedger.open(Refund, input, { requester: text, expiresIn: "1 day" }))).toEqualTypeOf<
  [Argument | Store | "ApprovalRequestKeyConflict" | "ApprovalRequestPruned" | "ApprovalNotAllowed", Ledger]
>()
expectTypeOf(of(A.ApprovalLedger.submit(text))).toEqualTypeOf<
  [
    (
      | Exclude<Find, Argument>
      | "ApprovalMalformed"
      | Signing
      | "ApprovalInvalidSignature"
      | "ApprovalIneligibleVote"
      | Argument
      | "ApprovalTooLate"
      | Changed
    ),
    Ledger
  ]
>()
expectTypeOf(of(A.ApprovalLedger.execute(Refund, input, text, pay))).toEqualTypeOf<
  [Find | Exclude<Lookup, "ApprovalUnknownKey"> | "ApprovalActionMismatch" | Changed | "declined", Ledger | Bank]
>()
expectTypeOf(of(A.ApprovalLedger.cancel(text))).toEqualTypeOf<[Find | "ApprovalTooLate", Ledger]>()
expectTypeOf(of(A.ApprovalLedger.resolve(text, { outcome: "failed", by: text }))).toEqualTypeOf<
  [Find | "ApprovalWrongState", Ledger]
>()
expectTypeOf(of(A.ApprovalLedger.status(text))).toEqualTypeOf<[Find, Ledger]>()
expectTypeOf(of(A.ApprovalLedger.awaitDecision(text))).toEqualTypeOf<[Find, Ledger]>()
expectTypeOf(of(A.ApprovalLedger.history(text))).toEqualTypeOf<[Find, Ledger]>()
expectTypeOf(of(A.ApprovalLedger.list())).toEqualTypeOf<[Argument | Store, Ledger]>()
expectTypeOf(of(A.ApprovalLedger.prune)).toEqualTypeOf<[Store, Ledger]>()
// @ts-expect-error The input must fit the action.
A.ApprovalLedger.execute(Refund, { cents: "1" }, text, pay)

const tool = ApprovalTool.make(
  Refund,
  {
    request: () => ({ key: text, requester: text, expiresIn: "1 day" }),
    onRequest: () => Effect.fail("unsent" as const)
  },
  pay
)
expectTypeOf(of(tool.handle(input))).toEqualTypeOf<["declined" | "unsent", Ledger | Bank]>()
expectTypeOf(of(tool.call(input))).toEqualTypeOf<["unsent", Ledger | Bank]>()
expectTypeOf(ofLayer(A.ApprovalWorker.layer({ tools: [tool] }))).toEqualTypeOf<[Configuration | Store, Ledger | Bank]>()
expectTypeOf(of(tool.resume(text, input))).toEqualTypeOf<
  ["declined" | Store | "ApprovalKeyProviderUnavailable" | "ApprovalInvalidConfiguration", Ledger | Bank]
>()

// Consent and capabilities
type Refusals = "MissingReceipt" | "InvalidReceipt" | "KeyUnavailable" | "InvalidSignature" | "NotYetValid" | "Expired"
type Verify = `Consent${Refusals | "DecisionDenied" | "BindingMismatch" | "Replay" | "NonceStoreUnavailable"}`
type ConsentVerifier = A.ConsentVerifier.ConsentVerifier
const call = { client: text, tool: text, resource: text, scope: text, arguments: input }
expectTypeOf(of(A.ConsentIssuer.issue(call))).toEqualTypeOf<
  [Argument | "ConsentKeyUnavailable", A.ConsentIssuer.ConsentIssuer]
>()
expectTypeOf(of(A.ConsentVerifier.verify(text, call))).toEqualTypeOf<[Verify, ConsentVerifier]>()
expectTypeOf(of(A.ConsentVerifier.verifyResult(undefined, call))).toEqualTypeOf<[never, ConsentVerifier]>()
expectTypeOf(of(A.ConsentPolicy.authorize(call))).toEqualTypeOf<
  [Verify | "ConsentAuditUnavailable", A.ConsentPolicy.ConsentPolicy]
>()
expectTypeOf(of(A.ConsentReceipt.parse(text))).toEqualTypeOf<["ConsentInvalidReceipt", never]>()

declare const grant: A.CapabilityGrant.CapabilityGrant
const terms = { expectedAudience: text }
expectTypeOf(of(A.CapabilityGrant.make(grant))).toEqualTypeOf<["CapabilityInvalidGrant", never]>()
expectTypeOf(of(A.CapabilityValidity.check(grant, terms))).toEqualTypeOf<["CapabilityInvalidGrant", never]>()
expectTypeOf(of(A.CapabilityValidity.requireValid(grant, terms))).toEqualTypeOf<
  ["CapabilityInvalidGrant" | "CapabilityNotValid", never]
>()

// A Promise is no result: the action would be recorded before it had happened.
const Count = A.Action.define("count", Schema.Int)
// @ts-expect-error
A.ApprovalLedger.execute(Count, 1, "id", async () => 1)
// @ts-expect-error
A.ApprovalLedger.execute(Count, 1, "id", () => Effect.sync(async () => 1))
// @ts-expect-error
A.ApprovalVerifier.guard(Count, { reviewerRole: "role" }, () => Effect.sync(async () => 1))
// @ts-expect-error
A.ApprovalVerifier.dispatch("token", { actionDigest: "", reviewerRole: "" }, Effect.succeed(Promise.resolve(1)))
