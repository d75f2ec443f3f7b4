import * as Record from "effect/Record"
import * as Schema from "effect/Schema"

const valueAdvice = {
  invalid_digest: 'A digest is "sha256:" and 64 lower-case hex digits. Action.digest makes one.',
  invalid_reviewer_role: 'A role looks like "role:org.example/reviewer" or "role:org.example/reviewer@1.0.0".',
  invalid_timestamp: "A timestamp is a whole number of Unix seconds, from 0 to 2^53-1.",
  invalid_nonce: 'A nonce is "nonce_" and 32 lower-case hex digits.',
  invalid_action_class:
    "An action class is 1 to 64 lower-case letters, digits or hyphens, starting with a letter. It defaults to the action's name in kebab case; Action.define takes another as actionClass.",
  invalid_pseudonym:
    "A person is the text that Principal.pseudonym gives, or for a ledger with a secret, { id, name }.",
  invalid_request_id: 'A request id is "request_" and 32 lower-case hex digits.',
  invalid_identifier: "An identifier is 1 to 512 characters, without white space around it.",
  invalid_tenant: "A tenant is 1 to 200 characters, without control characters or white space around it.",
  invalid_name: "A name is 1 to 200 whole characters.",
  invalid_reason: "A reason is 1 to 2,000 whole characters.",
  invalid_expiry:
    "There is one expiry, in seconds, after the start: within 1 day for a consent receipt, or 30 for a request.",
  invalid_decision: 'A decision is "deny", or else "approve" in a vote and "allow" in a consent receipt.'
}

const invalid_key_id = "A key id is 1 to 128 lower-case letters, digits, dots, underscores or hyphens, letter first."
const invalid_secret =
  "A secret is at least 32 random bytes, or those in hex: not zeros, and not a public key. npx effect-approvals keygen makes one."
const invalid_duration = 'Give a positive Duration, or text such as "5 minutes". A bare number is refused.'
const unknown_option = "An option is not one that this call takes, and ignoring it could let something run."
const invalid_options = "The options are missing, unreadable or of the wrong type."

const malformedAdvice = {
  ...valueAdvice,
  invalid_key_id,
  too_large:
    "The text is over the size limit: 16 KiB, 64 KiB for a consent receipt, 1 MiB for public keys, or 64 MiB for evidence.",
  invalid_json:
    "The text is not strict JSON in UTF-8. It may be empty, cut short or in UTF-16, or have a comment, a trailing comma or text around it.",
  not_a_mapping: "Expected a JSON object. Send the text that serialize gives; JSON.stringify hides a credential.",
  duplicate_field: "A field appears twice.",
  unknown_field: "There is a field that this format does not have. Send the text that serialize gives.",
  missing_field: "A field of this format is missing. Send the text that serialize gives.",
  unsupported_schema_version: "The schema version is not one that this release reads.",
  invalid_signature_format: "A signature is the name of its algorithm, a colon and lower-case hex digits.",
  invalid_salt: "A salt is 32 lower-case hex digits.",
  invalid_evidence: "This is not an evidence document, or a field of it has been added, removed or changed.",
  invalid_public_keys: 'Public keys are a JSON Web Key Set, { "keys": [...] }, as npx effect-approvals keys prints it.',
  invalid_code: 'The code of a receipt is always "approved".'
}

const argumentAdvice = {
  ...valueAdvice,
  unknown_option,
  unsafe_integer: "A whole number beyond 2^53-1 has probably been rounded. Send it as a string.",
  invalid_user_id: "A user id may not hold control, zero-width or other invisible characters.",
  invalid_options,
  invalid_duration,
  invalid_json_value:
    "Only plain JSON can be hashed: no Date, Map, class instance, bigint, NaN or lone surrogate. See Action.define.",
  json_too_large: "The value is over 16 MiB of JSON. Approve a digest of the bulky part instead.",
  json_too_deep: "The value is nested more than 256 levels deep, or holds a cycle.",
  invalid_input: "It does not match the schema.",
  ambiguous_input:
    "It is NaN, or would come back from JSON as something else. Give each union a tag, and pass a value that the schema would not change.",
  unknown_action_class: "There is no policy for this action class. Add one to QuorumEvaluator.layer.",
  needs_request: "Tokens cannot serve a policy with delay or withoutApproval. Open a request for this class.",
  invalid_authorization: "Only an authorization from consumeAuthorization counts: no receipt, copy or parsed JSON.",
  too_many_authorizations: "A call, or a slot, holds at most 10,000 approvals.",
  invalid_secret,
  needs_secret:
    "A ledger without a secret keeps no names, reasons or context. Give it one, or pass a pseudonym and no content.",
  invalid_context: "A context is a JSON object of at most 64 KiB, whose summary is text of at most 2,000 characters.",
  invalid_outcome: 'An outcome is "succeeded" or "failed".',
  invalid_state: "This is not one of the states of a request.",
  invalid_cursor: "A cursor is the text that the previous page gave.",
  invalid_limit: "A page holds 1 to 1,000 requests."
}

const configurationAdvice = {
  unknown_option,
  invalid_options,
  invalid_duration,
  invalid_key_id,
  invalid_identifier: valueAdvice.invalid_identifier,
  invalid_reviewer_role: valueAdvice.invalid_reviewer_role,
  invalid_action_class: valueAdvice.invalid_action_class,
  invalid_key:
    "An HMAC key is at least 32 secret bytes, as hex in Config: not zeros, and not a public key. An Ed25519 key is not of small order, and is a PEM file's text with real line breaks, given to ApprovalKey.ed25519 or in Config, never as bytes.",
  invalid_secret,
  wrong_secret:
    "The database holds content under a secret that is missing here. Give it as secret, or if it was replaced, in formerSecrets.",
  needs_secret: "This needs a ledger that keeps content. Use Approvals.layer, or give ApprovalLedger.layer a secret.",
  invalid_review_url:
    "reviewUrl is the page's whole address, such as https://example.org/approvals, with no query or fragment.",
  needs_ed25519: "Evidence needs an Ed25519 key, since an outsider cannot check an HMAC.",
  duplicate_action: "Two actions or tools have the same name.",
  unknown_action_class: "An action's class has no policy. Add one to the policies.",
  key_cannot_sign: "A public key only verifies. Give the signer the private key.",
  invalid_lifetime_limit: "maxLifetimeSeconds is a whole number from 1 to 86,400.",
  invalid_skew_limit: "A clock skew or tolerance is a whole number of seconds from 0 to 300.",
  invalid_capacity: "A capacity, or a number of connections, is a positive whole number.",
  invalid_path: "The path must name a file. For a store in memory, see NonceStore.layerMemory and the testing module.",
  invalid_url: "The url is a Redacted PostgreSQL connection URL.",
  unsupported_parameter:
    "This security parameter is misspelt, or cannot be honoured with this value or beside the others.",
  invalid_schema_name: 'A schema name is 1 to 63 letters, digits, underscores or hyphens, not starting with "pg_".',
  invalid_required_count: "requiredCount is a whole number from 1 to 10,000.",
  invalid_roles: "Roles are given as an array, without repeats.",
  invalid_policy:
    "A policy has one of requiredCount with allowedReviewerRoles, a list of groups that is not empty, or withoutApproval: true.",
  invalid_distinct_roles: "distinctRoles is true or false.",
  impossible_quorum:
    "The policy can never be met: too few roles remain, counting versions of one role as one. For several people in one role, set distinctRoles to false.",
  conflicting_gate:
    "A server has one consent gate. Give every McpConsent.layer on it the same ConsentPolicy and needsReceipt.",
  duplicate_action_class: "Two policies name the same action class."
}

/** The name of an option or a serialized field. It is always written in this library, never taken from input. */
const field = Schema.optional(Schema.String)

/** What is wrong, where that says more than the code. It is written here or in a schema, never taken from input. */
const problem = Schema.optional(Schema.String)

const explain = (advice: string, name: string | undefined, path: ReadonlyArray<string | number> = []): string =>
  name === undefined
    ? advice
    : `Invalid ${name}${path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("")}. ${advice}`

/** A token, receipt, request or vote is not in its format. Whoever sent it must act. */
export class ApprovalMalformed extends Schema.TaggedError<ApprovalMalformed>()("ApprovalMalformed", {
  code: Schema.Literals(Record.keys(malformedAdvice)),
  field
}) {
  override readonly message: string = explain(malformedAdvice[this.code], this.field)
}

/** A function was called with a value that it does not take. The caller must act. */
export class ApprovalInvalidArgument extends Schema.TaggedError<ApprovalInvalidArgument>()("ApprovalInvalidArgument", {
  code: Schema.Literals(Record.keys(argumentAdvice)),
  field,
  /** Where in `field` the fault is, as far as its schema declares the keys. */
  path: Schema.optional(Schema.Array(Schema.Union([Schema.String, Schema.Number]))),
  problem
}) {
  override readonly message: string = explain(this.problem ?? argumentAdvice[this.code], this.field, this.path)
}

/** A Layer's options, a key or a policy is invalid. Whoever runs the application must act. */
export class ApprovalInvalidConfiguration extends Schema.TaggedError<ApprovalInvalidConfiguration>()(
  "ApprovalInvalidConfiguration",
  { code: Schema.Literals(Record.keys(configurationAdvice)), field, problem }
) {
  override readonly message: string = explain(this.problem ?? configurationAdvice[this.code], this.field)
}
