/** The ledger's public operations: each checks its arguments, and then takes one step or one view. */
import * as Effect from "effect/Effect"
import { snapshotOf } from "../../action/internal/snapshotOf.ts"
import type * as Failure from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import { expectHandler } from "../../core/internal/running.ts"
import { operation } from "../../core/internal/telemetry.ts"
import { detailsOf } from "./Details.ts"
import { execute, resultCodec } from "./executing.ts"
import { withKeysAtHand } from "./facts.ts"
import * as Formats from "./formats.ts"
import { Internals, type Ledger } from "./Ledger.ts"
import { open } from "./opening.ts"
import * as Pages from "./pages.ts"
import { pseudonymBeside, readWho, toViewer, type Who } from "./people.ts"
import * as Running from "./rules/running.ts"
import { holdsContent } from "./rules/voting.ts"
import type { CancelOptions, RevokeOptions, Service } from "./Service.ts"
import { statusOf, toHistory } from "./Status.ts"
import { change, view } from "./steps.ts"
import { prune } from "./store/pruning.ts"
import { parseVote } from "./voteFormat.ts"
import * as Voting from "./voting.ts"
import { waitUntil } from "./waiting.ts"

const outcomeFormat = Format.oneOf("invalid_outcome", ["succeeded", "failed"])

export const readId = (id: string): Effect.Effect<string, Failure.ApprovalInvalidArgument> =>
  Argument.run(() => Argument.expect(Formats.requestId, id, "id"))

const traced = (name: keyof Service & string) => operation(`ApprovalLedger.${name}`).traced

export const makeService = (ledger: Ledger): Service => {
  const { secrets, store } = ledger
  const plainResults = resultCodec<unknown>()

  const readActor = (options: CancelOptions) =>
    Argument.run(() => {
      const { by } = Argument.only(options, ["by"])
      return by === undefined ? undefined : readWho(secrets, by, "by")
    })

  const readRevocation = (person: Who, options: RevokeOptions) =>
    Argument.run(() => ({
      who: readWho(secrets, person, "person"),
      by: readWho(secrets, Argument.only(options, ["by", "tenant"]).by, "by"),
      tenant: Argument.optional(Formats.tenant, options.tenant, "tenant")
    }))

  return {
    [Internals]: ledger,

    open: Effect.fnUntraced(function* (action, input, options) {
      return (yield* open(ledger, action, yield* snapshotOf(action, input), options)).record.request
    }, traced("open")),

    submit: Effect.fnUntraced(function* (input) {
      const vote = yield* parseVote(input)
      const verified = yield* Voting.verify(ledger, vote)
      if (holdsContent(vote) && !secrets) yield* Argument.run(() => Argument.refuse("needs_secret", "vote"))
      return statusOf(yield* Voting.submit(ledger, verified))
    }, traced("submit")),

    execute: (action, input, id, handler, options = {}) => {
      const prepare = Effect.gen(function* () {
        yield* readId(id)
        const { didNothing, result } = yield* Argument.run(() => {
          expectHandler(handler)
          Argument.optional(
            Format.callback,
            Argument.only(options, ["didNothing", "interruptible", "result"]).didNothing,
            "did_nothing"
          )
          return options
        })
        return {
          id,
          action,
          handler,
          didNothing,
          results: result === undefined ? plainResults : resultCodec(result),
          snapshot: yield* snapshotOf(action, input)
        }
      })
      return Effect.flatMap(
        Argument.run(() => options.interruptible),
        (interruptible) => execute(ledger, prepare, interruptible)
      )
    },

    cancel: Effect.fnUntraced(function* (id, options = {}) {
      const by = yield* readActor(options)
      return statusOf(yield* Voting.cancel(ledger, yield* readId(id), "requested", by))
    }, traced("cancel")),

    resolve: Effect.fnUntraced(function* (id, options) {
      const { by, outcome } = yield* Argument.run(() => ({
        outcome: Argument.expect(outcomeFormat, Argument.only(options, ["outcome", "by"]).outcome, "outcome"),
        by: readWho(secrets, options.by, "by")
      }))
      const step = { gather: withKeysAtHand, contentOf: Voting.contentOfActor(by) }
      return statusOf(
        yield* change(ledger, yield* readId(id), step, (before, facts) =>
          Running.resolve(before, outcome, pseudonymBeside(by, before.record.request.requester), facts)
        )
      )
    }, traced("resolve")),

    erase: Effect.fnUntraced(function* (id, options = {}) {
      const by = yield* readActor(options)
      return statusOf(
        yield* change(ledger, yield* readId(id), { gather: withKeysAtHand }, (before, facts, state) =>
          Running.erase(before, state, by && pseudonymBeside(by, before.record.request.requester), facts)
        )
      )
    }, traced("erase")),

    revoke: Effect.fnUntraced(function* (person, options) {
      yield* Voting.revoke(ledger, yield* readRevocation(person, options))
    }, traced("revoke")),

    reinstate: Effect.fnUntraced(function* (person, options) {
      yield* store.revocations.append({ ...(yield* readRevocation(person, options)), isRevoked: false })
    }, traced("reinstate")),

    status: Effect.fnUntraced(function* (id) {
      return statusOf(yield* view(ledger, yield* readId(id)))
    }, traced("status")),

    details: Effect.fnUntraced(function* (id) {
      return yield* detailsOf(ledger, yield* view(ledger, yield* readId(id), "everything"))
    }, traced("details")),

    history: Effect.fnUntraced(function* (id) {
      return (yield* view(ledger, yield* readId(id))).record.events.flatMap(toHistory)
    }, traced("history")),

    awaitDecision: Effect.fnUntraced(function* (id) {
      return yield* waitUntil(ledger, yield* readId(id), ({ state }) => state !== "pending")
    }, traced("awaitDecision")),

    list: Effect.fnUntraced(function* (options = {}) {
      return yield* Pages.list(ledger, options, "events", (_, status) => Effect.succeed(status))
    }, traced("list")),

    inbox: Effect.fnUntraced(function* (options) {
      const { paging, viewer } = yield* Argument.run(() => ({
        paging: Pages.readPaging(Argument.only(options, ["reviewer", "roles", "tenant", "cursor", "limit"])),
        viewer: toViewer(readWho(secrets, options.reviewer, "reviewer"), options)
      }))
      return yield* Pages.inbox(ledger, viewer, paging, "events", (seen) => Effect.succeed(statusOf(seen)))
    }, traced("inbox")),

    prune: traced("prune")(prune(store.database, ledger.keepSeconds))
  }
}
