/**
 * Why a consent receipt was refused, in checking order. The codes are OpenMed's, and no error holds a value.
 *
 * @module
 */
import * as Schema from "effect/Schema"
import { ApprovalNonceStoreUnavailable, StoreReason } from "../core/ApprovalError.ts"

/** The call came without a receipt. */
export class ConsentMissingReceipt extends Schema.TaggedError<ConsentMissingReceipt>()("ConsentMissingReceipt", {
  code: Schema.tag("missing_receipt")
}) {
  override readonly message: string = "This call needs a consent receipt. Ask the user for consent, and send it along."
}

/** The receipt, or the call that it was checked against, is malformed. */
export class ConsentInvalidReceipt extends Schema.TaggedError<ConsentInvalidReceipt>()("ConsentInvalidReceipt", {
  code: Schema.tag("invalid_receipt"),
  /** Our own words for what is wrong. */
  detail: Schema.String
}) {
  override readonly message: string = `The receipt or the call is malformed. ${this.detail}`
}

/** There is no usable key under the key id. */
export class ConsentKeyUnavailable extends Schema.TaggedError<ConsentKeyUnavailable>()("ConsentKeyUnavailable", {
  code: Schema.tag("key_unavailable")
}) {
  override readonly message: string =
    "Consent needs an HMAC key of at least 32 bytes, with no role limit. This key is of another kind, unknown, or could not be looked up."
}

/** The signature does not match the receipt and the key. */
export class ConsentInvalidSignature extends Schema.TaggedError<ConsentInvalidSignature>()("ConsentInvalidSignature", {
  code: Schema.tag("invalid_signature")
}) {
  override readonly message: string = "The receipt was edited, or signed with another key. Check both sides' keys."
}

/** The receipt's issue time is further ahead than `clockSkewSeconds` allows. */
export class ConsentNotYetValid extends Schema.TaggedError<ConsentNotYetValid>()("ConsentNotYetValid", {
  code: Schema.tag("not_yet_valid")
}) {
  override readonly message: string =
    "The receipt's issue time is in the future. Check the hosts' clocks, or set clockSkewSeconds."
}

/** The receipt's expiry has passed. */
export class ConsentExpired extends Schema.TaggedError<ConsentExpired>()("ConsentExpired", {
  code: Schema.tag("expired")
}) {
  override readonly message: string = "The receipt has expired. Ask the user again."
}

/** The receipt records a refusal. */
export class ConsentDecisionDenied extends Schema.TaggedError<ConsentDecisionDenied>()("ConsentDecisionDenied", {
  code: Schema.tag("decision_denied")
}) {
  override readonly message: string = "The user refused this call. Do not retry it."
}

/** The receipt is for another call. It is not used up. */
export class ConsentBindingMismatch extends Schema.TaggedError<ConsentBindingMismatch>()("ConsentBindingMismatch", {
  code: Schema.tag("binding_mismatch")
}) {
  override readonly message: string =
    "The receipt is for another client, tool, resource, scope or arguments. Send it with the call that it was made for."
}

/** The receipt was used before. */
export class ConsentReplay extends Schema.TaggedError<ConsentReplay>()("ConsentReplay", {
  code: Schema.tag("replay")
}) {
  override readonly message: string = "The receipt was already used. To call again, ask the user again."
}

/** The claim failed, so the call is denied. */
export class ConsentNonceStoreUnavailable extends Schema.TaggedError<ConsentNonceStoreUnavailable>()(
  "ConsentNonceStoreUnavailable",
  {
    code: Schema.tag("nonce_store_unavailable"),
    reason: Schema.Union([...StoreReason.members, Schema.TaggedStruct("ClockRollback", {})])
  }
) {
  override readonly message: string =
    this.reason._tag === "ClockRollback"
      ? "The nonce store has seen a later time than this host's, so the call is denied. Fix the clocks."
      : new ApprovalNonceStoreUnavailable({ reason: this.reason }).message
}

/** The receipt was good and is used up, but the audit sink failed, so the call is denied. */
export class ConsentAuditUnavailable extends Schema.TaggedError<ConsentAuditUnavailable>()("ConsentAuditUnavailable", {
  code: Schema.tag("audit_unavailable")
}) {
  override readonly message: string =
    "The audit sink failed, so the call is denied. Repair the sink, then ask the user again."
}
