/** Everything that can happen to a request, as it is stored. No event holds an input, a name or a reason. */
import * as Schema from "effect/Schema"
import * as Format from "../../../core/internal/Format.ts"
import { QuorumPolicy } from "../../../quorum/internal/Policy.ts"
import { pseudonym, requestId } from "../formats.ts"

const { optional } = Schema

const happened = <const Names extends ReadonlyArray<string>, F extends Schema.Struct.Fields>(names: Names, fields: F) =>
  Schema.Struct({ event: Schema.Literals(names), at: Format.timestamp.schema, ...fields })

const voter = { by: pseudonym.schema, role: Format.role.schema, keyId: Format.keyId.schema }

export const CancelCause = Schema.Literals(["requested", "abandoned", "replaced"])
export type CancelCause = typeof CancelCause.Type

const Opened = happened(["opened"], {
  by: pseudonym.schema,
  role: optional(Format.role.schema),
  /** The request's text, verbatim. A ledger with a secret seals it. */
  text: Schema.String,
  policy: QuorumPolicy,
  hasKey: Schema.Boolean,
  /** The action's name, if the ledger keeps its input. */
  action: optional(Schema.String),
  hasRedacted: optional(Schema.Literal(true)),
  replaces: optional(requestId.schema)
})
export type Opened = typeof Opened.Type

const VoteRecorded = happened(["approval_recorded", "denial_recorded"], {
  ...voter,
  issuedAt: Format.timestamp.schema,
  /** Of the signed text. */
  digest: Format.digest.schema,
  /** The signed text, unless it holds a name or a reason. Then it is sealed content. */
  text: optional(Schema.String),
  /** Of the key that verified it. Version 1 kept none. */
  fingerprint: optional(Schema.String),
  /** How many revocations and reinstatements there had been. Any later revocation of the person voids it. */
  revocationsSeen: optional(Schema.Natural)
})
export type VoteRecorded = typeof VoteRecorded.Type

/** The name of a state means that the request entered it. */
export const Event = Schema.Union([
  Opened,
  VoteRecorded,
  happened(["approval_voided", "approval_restored"], { ...voter, vote: Schema.Natural }),
  happened(["class_added"], { actionClass: Format.actionClass.schema }),
  happened(["blocked"], { cause: Schema.Literal("action_mismatch") }),
  happened(["pending", "scheduled", "approved", "denied", "expired", "succeeded", "failed"], {}),
  happened(["cancelled"], {
    cause: CancelCause,
    by: optional(pseudonym.schema),
    replacedBy: optional(requestId.schema)
  }),
  happened(["executing"], {
    /** Lets an executor know its own start. */
    runId: optional(Schema.String),
    /** Those that it had to satisfy beside the pinned ones. */
    policies: optional(Schema.Array(QuorumPolicy))
  }),
  happened(["unknown"], { atMillis: optional(Schema.Finite) }),
  happened(["resolved_succeeded", "resolved_failed"], { by: pseudonym.schema }),
  happened(["late_succeeded", "late_failed"], {}),
  happened(["erased"], { by: optional(pseudonym.schema) }),
  // The ledger's own bookkeeping, which no history shows.
  happened(["announced", "start_confirmed"], {})
])
export type Event = typeof Event.Type
