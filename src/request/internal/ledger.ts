/** The ledger's operations: each checks its arguments, then applies one step of the state machine. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type { Action } from "../../action/Action.ts"
import type * as Failure from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import { snapshotOf } from "../../action/internal/snapshotOf.ts"
import { operation } from "../../core/internal/telemetry.ts"
import { nowInSeconds, onLiveClock } from "../../core/internal/time.ts"
import { Database } from "../../database/Database.ts"
import { authenticate } from "../../keys/internal/authenticate.ts"
import { KeyProvider } from "../../keys/KeyProvider.ts"
import { NonceSource } from "../../nonce/NonceSource.ts"
import { QuorumEvaluator } from "../../quorum/QuorumEvaluator.ts"
import { makeAnnounce, needsAnnouncing } from "./announcing.ts"
import { statusOf } from "./counting.ts"
import * as Entries from "./entries.ts"
import { pseudonym, requestId } from "./formats.ts"
import { newEntry, readActionClass } from "./opening.ts"
import type { Handler, Service } from "./Service.ts"
import * as Sweeps from "./sweeps.ts"
import * as Transitions from "./transitions.ts"
import { parseVote } from "./voteFormat.ts"
import { changeWithKeys } from "./withKeys.ts"
import { expectHandler, type RunOptions } from "../../core/internal/running.ts"

const outcomeFormat = Format.oneOf("invalid_outcome", ["succeeded", "failed"])

const readId = (id: string): Effect.Effect<string, Failure.ApprovalInvalidArgument> =>
  Argument.run(() => Argument.expect(requestId, id, "id"))

const traced = (name: keyof Service) => operation(`ApprovalLedger.${name}`).traced
const executing = operation("ApprovalLedger.execute")
const recording = operation("ApprovalLedger.recordOutcome")

/** A defect or an interruption says nothing about whether the action happened. */
const outcomeOf = (exit: Exit.Exit<unknown, unknown>): Transitions.Outcome | undefined => {
  if (Exit.isSuccess(exit)) return "succeeded"
  return exit.cause.reasons.every(Cause.isFailReason) ? "failed" : undefined
}

export const make: Effect.Effect<Service, never, Database | KeyProvider | QuorumEvaluator> = Effect.gen(function* () {
  const database = yield* Database
  const keys = yield* KeyProvider
  const { policyOf } = yield* QuorumEvaluator
  const nonces = yield* NonceSource

  const find = (id: string) => Effect.flatMap(readId(id), (valid) => Entries.find(database, valid))

  const propose: Service["propose"] = Effect.fnUntraced(function* (action, given, options) {
    const { digest, input } = yield* snapshotOf(action, given)
    const now = yield* nowInSeconds
    const entry = yield* Argument.run(() => {
      const policy = policyOf(readActionClass(action, input)) ?? Argument.refuse("unknown_action_class", "action_class")
      return newEntry(
        { id: `request_${nonces.next()}`, actionDigest: digest, policy, now },
        Argument.only(options, ["requester", "requesterRole", "expiresIn", "key"])
      )
    })
    const stored = yield* Entries.add(database, entry)
    return { request: stored.request, needsAnnouncing: needsAnnouncing(stored) }
  }, traced("open"))

  const start = Effect.fnUntraced(function* <A>(action: Action<A>, given: A, id: string, handler: unknown) {
    yield* readId(id)
    yield* Argument.run(() => expectHandler(handler))
    const { digest, input } = yield* snapshotOf(action, given)
    // By today's class too, in case the rule that picks it has become stricter. That rule gets a copy of its own.
    const copy = (yield* snapshotOf(action, input)).input
    const policyDigest = policyOf(yield* Argument.run(() => readActionClass(action, copy)))?.digest
    const { idempotencyKey } = yield* changeWithKeys(database, keys, id, [], (entry, today) =>
      Transitions.start(entry, digest, { ...today, policyDigest })
    )
    return { input, idempotencyKey }
  })

  // The action has happened by now, so the caller must get its result even if this fails.
  const record = (id: string, outcome: Transitions.Outcome | undefined): Effect.Effect<void> =>
    outcome === undefined
      ? Effect.void
      : Entries.change(database, id, (entry, now) => Transitions.finish(entry, outcome, now)).pipe(
          recording.traced,
          Effect.asVoid,
          Effect.catch(({ code }) =>
            Effect.logWarning("The outcome of an approved action was not recorded. Resolve it.", { id, outcome, code })
          )
        )

  return {
    propose,
    announce: yield* makeAnnounce(database),
    open: (action, input, options) => Effect.map(propose(action, input, options), ({ request }) => request),

    submit: Effect.fnUntraced(function* (input) {
      const vote = yield* parseVote(input)
      const key = yield* keys.get(vote.keyId)
      const refusal = authenticate(key, vote, "vote")
      if (refusal !== undefined) return yield* Effect.fail(refusal)
      return statusOf(
        yield* changeWithKeys(database, keys, vote.requestId, [[vote.keyId, key]], (entry, today) =>
          Transitions.addVote(entry, vote, { ...today, policyDigest: policyOf(entry.request.actionClass)?.digest })
        )
      )
    }, traced("submit")),

    execute: <Input, A, E, R>(
      action: Action<Input>,
      given: Input,
      id: string,
      handler: Handler<Input, A, E, R>,
      options = {}
    ) =>
      Effect.flatMap(
        Argument.run(() => Argument.only<RunOptions>(options, ["interruptible"])),
        ({ interruptible }) =>
          executing.tracedGate({
            claim: start(action, given, id, handler),
            run: ({ idempotencyKey, input }): Effect.Effect<A, E, R> => handler(input, { idempotencyKey }),
            record: (_, exit) => record(id, outcomeOf(exit)),
            interruptible
          })
      ),

    cancel: Effect.fnUntraced(function* (id, options = {}) {
      const by = yield* Argument.run(() => Argument.optional(pseudonym, Argument.only(options, ["by"]).by, "by"))
      return statusOf(
        yield* Entries.change(database, yield* readId(id), (entry, now) => Transitions.cancel(entry, by, now))
      )
    }, traced("cancel")),

    resolve: Effect.fnUntraced(function* (id, options) {
      const { by, outcome } = yield* Argument.run(() => ({
        outcome: Argument.expect(outcomeFormat, Argument.only(options, ["outcome", "by"]).outcome, "outcome"),
        by: Argument.expect(pseudonym, options.by, "by")
      }))
      return statusOf(
        yield* Entries.change(database, yield* readId(id), (entry, now) => Transitions.resolve(entry, outcome, by, now))
      )
    }, traced("resolve")),

    status: Effect.fnUntraced(function* (id) {
      return statusOf(yield* find(id))
    }, traced("status")),

    history: Effect.fnUntraced(function* (id) {
      return (yield* find(id)).history
    }, traced("history")),

    awaitDecision: Effect.fnUntraced(function* (id) {
      for (let millis = 10; ; millis = Math.min(millis * 2, 500)) {
        const entry = yield* find(id)
        if (entry.state !== "pending") return statusOf(entry)
        yield* onLiveClock(Effect.sleep(millis))
      }
    }, traced("awaitDecision")),

    list: Effect.fnUntraced(function* (options = {}) {
      return yield* Sweeps.list(
        database,
        yield* Argument.run(() =>
          Sweeps.readListOptions(Argument.only(options, ["state", "actionClass", "cursor", "limit"]))
        )
      )
    }, traced("list")),

    prune: traced("prune")(Sweeps.prune(database))
  }
})
