/**
 * The failures of tokens, stores, quorums and requests.
 *
 * Each has a literal `code` and a fixed `message`, and none holds a value that it was given, so all are safe to log.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { ApprovalVerifier } from "effect-approvals"
 *
 * const consume = (token: string, expected: ApprovalVerifier.Expected) =>
 *   ApprovalVerifier.consume(token, expected).pipe(
 *     Effect.catchTag("ApprovalReplayed", () => Effect.succeed("already used")),
 *     Effect.catchReason("ApprovalNonceStoreUnavailable", "Locked", () => Effect.succeed("try again"))
 *   )
 * ```
 *
 * @module
 */
export * from "./errors/request.ts"
export * from "./errors/storage.ts"
export * from "./errors/structural.ts"
export * from "./errors/verification.ts"
