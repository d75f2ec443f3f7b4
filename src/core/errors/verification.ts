import * as Schema from "effect/Schema"

/** The signature does not match the claims and the key. */
export class ApprovalInvalidSignature extends Schema.TaggedError<ApprovalInvalidSignature>()(
  "ApprovalInvalidSignature",
  { code: Schema.tag("invalid_signature"), field: Schema.Literals(["token", "vote", "evidence"]) }
) {
  override readonly message: string =
    "The approval was edited, or signed with another key. Check that both sides hold the same key under this key id."
}

/** The token's expiry is not after its issue time. */
export class ApprovalInvalidLifetime extends Schema.TaggedError<ApprovalInvalidLifetime>()("ApprovalInvalidLifetime", {
  code: Schema.tag("invalid_lifetime"),
  field: Schema.tag("expires_at")
}) {
  override readonly message: string =
    "The token must expire at least one second after it is issued. Times are Unix seconds."
}

/** The token lives longer than `maxLifetimeSeconds`. */
export class ApprovalLifetimeExceeded extends Schema.TaggedError<ApprovalLifetimeExceeded>()(
  "ApprovalLifetimeExceeded",
  { code: Schema.tag("lifetime_exceeded"), field: Schema.tag("token") }
) {
  override readonly message: string =
    "The token lives longer than maxLifetimeSeconds (900 by default). Shorten it, or raise the limit on both sides."
}

/** The token's issue time is further ahead than `clockSkewSeconds` allows. */
export class ApprovalNotYetValid extends Schema.TaggedError<ApprovalNotYetValid>()("ApprovalNotYetValid", {
  code: Schema.tag("not_yet_valid"),
  field: Schema.tag("token")
}) {
  override readonly message: string =
    "The token's issue time is in the future. Check the hosts' clocks, or set clockSkewSeconds."
}

/** The token's expiry, plus the allowed skew, has passed. */
export class ApprovalExpired extends Schema.TaggedError<ApprovalExpired>()("ApprovalExpired", {
  code: Schema.tag("expired"),
  field: Schema.tag("token")
}) {
  override readonly message: string = "The token has expired. Ask for a new approval."
}

/** The key provider has no key under the key id. */
export class ApprovalUnknownKey extends Schema.TaggedError<ApprovalUnknownKey>()("ApprovalUnknownKey", {
  code: Schema.tag("unknown_key"),
  field: Schema.tag("key_id")
}) {
  override readonly message: string =
    "The key provider has no key under this key id. Add the key, or ask for a new approval if it was retired."
}

/** The key provider failed. Its own error is dropped, since that could hold a secret. */
export class ApprovalKeyProviderUnavailable extends Schema.TaggedError<ApprovalKeyProviderUnavailable>()(
  "ApprovalKeyProviderUnavailable",
  { code: Schema.tag("key_provider_unavailable"), field: Schema.tag("key_id") }
) {
  override readonly message: string = "The key lookup failed. Nothing was used up, so retry when it works again."
}

/** The key is limited to roles that do not include this one. */
export class ApprovalKeyRoleNotAllowed extends Schema.TaggedError<ApprovalKeyRoleNotAllowed>()(
  "ApprovalKeyRoleNotAllowed",
  { code: Schema.tag("key_role_not_allowed"), field: Schema.tag("reviewer_role") }
) {
  override readonly message: string = "The key is limited to other roles. Sign with the key that serves this role."
}

/** A v1 token arrived and `allowV1` is off. */
export class ApprovalLegacyTokenDisabled extends Schema.TaggedError<ApprovalLegacyTokenDisabled>()(
  "ApprovalLegacyTokenDisabled",
  { code: Schema.tag("legacy_token_disabled"), field: Schema.tag("schema_version") }
) {
  override readonly message: string = "This is a v1 token. Issue a new one, or set allowV1 while you migrate."
}

/** The token was used before. */
export class ApprovalReplayed extends Schema.TaggedError<ApprovalReplayed>()("ApprovalReplayed", {
  code: Schema.tag("replayed"),
  field: Schema.tag("token")
}) {
  override readonly message: string = "The token was already used. To run the action again, ask for a new approval."
}

/** The action is not the one that was put up for approval. A token is used up by this failure. */
export class ApprovalActionMismatch extends Schema.TaggedError<ApprovalActionMismatch>()("ApprovalActionMismatch", {
  code: Schema.tag("action_mismatch"),
  field: Schema.tag("action_digest")
}) {
  override readonly message: string =
    "The action differs from the one put up for approval. Ask for an approval of this exact action."
}

/** The token was signed for another role, and is now used up. */
export class ApprovalReviewerRoleMismatch extends Schema.TaggedError<ApprovalReviewerRoleMismatch>()(
  "ApprovalReviewerRoleMismatch",
  { code: Schema.tag("reviewer_role_mismatch"), field: Schema.tag("reviewer_role") }
) {
  override readonly message: string =
    "The token was signed for another role and is now used up. Ask a reviewer in the expected role and version."
}
