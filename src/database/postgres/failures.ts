/** How PostgreSQL's failures, and those of its poolers, are told apart. */
import * as Predicate from "effect/Predicate"
import type { SqlError, SqlErrorReason } from "effect/sql/SqlError"
import type { StoreReason } from "../../core/ApprovalError.ts"
import type { Classify } from "../Database.ts"

const REASON_BY_TAG: Partial<Record<SqlErrorReason["_tag"], StoreReason["_tag"]>> = {
  ConnectionError: "Unreachable",
  AuthenticationError: "LoginFailed",
  AuthorizationError: "AccessDenied",
  LockTimeoutError: "Locked",
  DeadlockError: "Locked",
  StatementTimeoutError: "Timeout",
  SqlSyntaxError: "UnsupportedSchema",
  UniqueViolation: "Corrupt"
}

// From https://www.postgresql.org/docs/current/errcodes-appendix.html, by code or by its first two characters.
const REASON_BY_STATE = new Map<string, StoreReason["_tag"]>([
  ["25006", "Standby"],
  ["25P03", "Timeout"],
  ["3D", "UnknownDatabase"],
  ["53100", "Full"],
  ["53300", "Unreachable"],
  ["57", "Unreachable"],
  ["XX001", "Corrupt"],
  ["XX002", "Corrupt"]
])

// A pooler sends one code for every refusal, and Node has dozens for TLS, so while connecting the words decide.
const REASON_BY_WORDS: ReadonlyArray<readonly [RegExp, StoreReason["_tag"]]> = [
  [/CERT|SSL required|ERR_SSL|ERR_OSSL|ERR_TLS|UNABLE_TO_VERIFY|support TLS|no encryption|SSL off/, "TlsFailed"],
  [/startup parameter|configuration parameter|value for parameter|command-line argument/, "StartupParameterRefused"],
  [/no such database/, "UnknownDatabase"],
  [/no such user|user not found|authentication failed/i, "LoginFailed"]
]

const propertyOf = (cause: unknown, name: string): string =>
  Predicate.hasProperty(cause, name) ? String(cause[name]) : ""

export const classify: Classify = ({ reason }) => {
  const state = propertyOf(reason.cause, "code")
  const words = reason.operation === "connect" ? `${state} ${propertyOf(reason.cause, "message")}` : ""
  return (
    REASON_BY_WORDS.find(([pattern]) => pattern.test(words))?.[1] ??
    REASON_BY_TAG[reason._tag] ??
    REASON_BY_STATE.get(state) ??
    REASON_BY_STATE.get(state.slice(0, 2)) ??
    "Unknown"
  )
}

/** Whether the server turned down this transport. A certificate that fails is no ground for plaintext. */
export const wantsOtherTransport = ({ reason: { cause } }: SqlError): boolean =>
  /does not support TLS|pg_hba\.conf|SSL required/.test(propertyOf(cause, "message"))
