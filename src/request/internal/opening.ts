/** Reads a proposal, and opens or finds its request. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import type { Action, Snapshot } from "../../action/Action.ts"
import type * as Failure from "../../core/ApprovalError.ts"
import { Argument } from "../../core/internal/Check.ts"
import { randomHex } from "../../core/internal/crypto.ts"
import * as Format from "../../core/internal/Format.ts"
import { writePlainJson } from "../../core/internal/plainJson.ts"
import { readMillis, TimeSpan } from "../../core/internal/time.ts"
import { withKeysAtHand } from "./facts.ts"
import * as Formats from "./formats.ts"
import type { Ledger } from "./Ledger.ts"
import { pseudonymBeside, readWho, Who } from "./people.ts"
import * as Rules from "./rules/opening.ts"
import { runStep, type Seen } from "./steps.ts"
import type { Content } from "./store/content.ts"
import type { Loaded } from "./store/loading.ts"
import { emptyStream, keyOf } from "./store/rows.ts"

const { optional } = Schema

export const OpenOptions = Schema.Struct({
  /** The person, or the agent, that asks. They cannot vote. */
  requester: Who,
  /** The person for whom an agent asks. They cannot vote either. */
  onBehalfOf: optional(Who),
  /** Excludes everyone in this role too. Without it, a colleague in the requester's role may approve. */
  requesterRole: optional(Format.role.schema),
  /** Only its reviewers see the request. It is signed with the request, and scopes the key. */
  tenant: optional(Formats.tenant.schema),
  /** Your own JSON, such as a conversation's id, up to 64 KiB. Reviewers are shown its `summary`. */
  context: optional(Schema.Record(Schema.String, Schema.Unknown)),
  /** From 1 second to 30 days. Execution must start within it. */
  expiresIn: TimeSpan,
  /** Your name for this one action, such as `refund/A-1009`. It makes `open` safe to retry, and is no secret. */
  key: optional(Format.identifier.schema),
  /** Opens a new request if this proposal was cancelled or has expired. A denial always stands. */
  again: optional(Schema.Boolean)
})
export type OpenOptions = typeof OpenOptions.Type

export type OpenError =
  | Failure.ApprovalInvalidArgument
  | Failure.ApprovalRequestKeyConflict
  | Failure.ApprovalRequestPruned
  | Failure.ApprovalNotAllowed
  | Failure.ApprovalStoreUnavailable

const OPTION_NAMES = Struct.keys(OpenOptions.fields)
const lifetime = Format.integer("invalid_expiry", 1, 30 * 86_400)

/** The rule that picks a class gets a copy of its own, so that it cannot change what is stored or run. */
export const classOf = <A>(
  action: Action<A>,
  snapshot: Snapshot<A>
): Effect.Effect<string, Failure.ApprovalInvalidArgument> => {
  const check = (read: () => unknown) => Argument.run(() => Argument.expect(Format.actionClass, read(), "action_class"))
  if (action.fixedClass !== undefined) return check(() => action.fixedClass)
  return Effect.flatMap(action.decode(snapshot.json), (copy) => check(() => action.actionClass(copy)))
}

const readContext = (context: OpenOptions["context"]): string | undefined => {
  if (context === undefined) return undefined
  const text = writePlainJson(context, "context")
  const { summary = "" } = Predicate.isObject(context) ? context : { summary: null }
  const isValid = Buffer.byteLength(text) <= 64 * 1024 && (summary === "" || Formats.reason.is(summary))
  return isValid ? text : Argument.refuse("invalid_context", "context")
}

const readOptions = ({ secrets }: Ledger, options: OpenOptions) => {
  Argument.only(options, OPTION_NAMES)
  if (options.context !== undefined && secrets === undefined) Argument.refuse("needs_secret", "context")
  const requester = readWho(secrets, options.requester, "requester")
  const onBehalfOf = options.onBehalfOf === undefined ? undefined : readWho(secrets, options.onBehalfOf, "on_behalf_of")
  const principal = onBehalfOf && pseudonymBeside(onBehalfOf, requester.pseudonyms[0])
  // Under another secret it would match no vote, and so bar nobody.
  if (principal && Formats.realmOf(principal) !== Formats.realmOf(requester.pseudonyms[0])) {
    Argument.refuse("invalid_pseudonym", "on_behalf_of")
  }
  return {
    requester,
    onBehalfOf,
    principal,
    requesterRole: Argument.optional(Format.role, options.requesterRole, "requester_role"),
    tenant: Argument.optional(Formats.tenant, options.tenant, "tenant"),
    context: readContext(options.context),
    seconds: Argument.expect(
      lifetime,
      Math.floor(readMillis(Argument, options.expiresIn, "expires_in") / 1000),
      "expires_in"
    ),
    key: Argument.optional(Format.identifier, options.key, "key"),
    again: Argument.optional(Format.flag, options.again, "again")
  }
}

export interface Opening extends Seen {
  /** Whether this call opened the request. */
  readonly isNew: boolean
}

export const open = Effect.fnUntraced(function* <A>(
  ledger: Ledger,
  action: Action<A>,
  snapshot: Snapshot<A>,
  options: OpenOptions,
  againByDefault: Rules.Proposal["again"] = false
): Effect.fn.Return<Opening, OpenError> {
  const actionClass = yield* classOf(action, snapshot)
  const { again, context, key, onBehalfOf, principal, requester, requesterRole, seconds, tenant } = yield* Argument.run(
    () => readOptions(ledger, options)
  )
  const id = ledger.newId()
  const keepsContent = ledger.secrets !== undefined
  const proposalAt = (now: number): Rules.Proposal => ({
    request: {
      id,
      actionClass,
      actionDigest: snapshot.digest,
      requester: requester.pseudonyms[0],
      ...(requesterRole && { requesterRole }),
      ...(principal && { onBehalfOf: principal }),
      ...(tenant && { tenant }),
      expiresAt: now + seconds,
      ...(keepsContent && { salt: randomHex() })
    },
    action: keepsContent ? action.name : undefined,
    hasKey: key !== undefined,
    hasRedacted: (keepsContent && snapshot.redacted.length > 0) || undefined,
    aliases: { requester: requester.pseudonyms, onBehalfOf: onBehalfOf?.pseudonyms ?? [undefined] },
    again: again ?? againByDefault
  })
  const content: Content = {
    note: { by: requester.person, onBehalfOf: onBehalfOf?.person, description: action.description, context },
    payload: keepsContent ? { text: snapshot.text, redacted: snapshot.redacted } : undefined
  }

  const digest = keyOf(key === undefined ? { id } : { key, tenant })
  const load = ledger.store.load.byKey(digest)
  const attempt = (loaded?: Loaded) =>
    runStep(
      ledger,
      load,
      { gather: withKeysAtHand, contentOf: (change) => ("request" in change ? content : {}), loaded },
      (state, facts) => Rules.open(state, proposalAt(facts.now), facts)
    )
  // Most keys are new, so the first try reads nothing. A refusal on that guess counts only once the key has been read.
  const unused = { stream: emptyStream(digest), revocations: { count: 0, of: () => [] } }
  const seen = yield* ledger.inTurn(
    digest,
    Effect.catchTag(attempt(unused), ["ApprovalInvalidArgument", "ApprovalNotAllowed"], () => attempt())
  )
  return { ...seen, isNew: seen.record.request.id === id }
})
