import * as Schema from "effect/Schema"

const advice = {
  Locked: "Another process held a lock for too long. Retry, or raise lockTimeout.",
  Timeout: "The database did not answer in time. Check the server and the network.",
  Unreachable: "The connection failed or was lost. The store recovers when the server returns.",
  Missing:
    "The database, or its folder, does not exist. On a first run, make the folder. If it was lost, restore it and rotate the keys.",
  Replaced: "The database was replaced while it was open. Put the original back, or rotate the keys and restart.",
  Corrupt:
    "The database is empty, cut short or damaged. On a first run, let the Layer create the file. Otherwise restore a backup and rotate the keys.",
  UnsupportedSchema: "The database belongs to another program or a newer release. Check its location, or upgrade.",
  Insecure:
    "The file must be this user's, with no symlink and no WAL, and have mode 0600: run chmod 600 on it and its journal. Kubernetes' fsGroup makes it 0660 at each mount, unless fsGroupChangePolicy is OnRootMismatch.",
  NeedsMigration:
    "The tables are an older release's. Have a role that may change them run effect-approvals migrate, or PostgresDatabase.migrate.",
  CreatedLater:
    "The database was created after this approval was issued, so it cannot tell whether that was used. Ask the person to approve again. If the database should be older, check its path.",
  Standby:
    "The server is a standby or read-only. Point the URL at the primary. The store recovers when it leads there.",
  TlsFailed:
    "TLS failed. Check that the server offers it, that sslrootcert names its CA, and that its certificate names the host.",
  StartupParameterRefused: "The server or its pooler refused a start-up parameter. Remove options from the URL.",
  UnknownDatabase: "The server has no database of that name. Check the end of the URL.",
  LoginFailed: "The server refused the user or the password. Check both in the URL.",
  AccessDenied: "Access was refused. Check the grants and permissions.",
  Full: "The store is full. Free some space, or raise its capacity.",
  Closed: "The database's Layer has been released. Run this inside the Layer's scope.",
  Unknown: "The cause is unknown. Check the database's own log."
}

/** Why a store failed, as a tagged value for `Effect.catchReason`. */
export const StoreReason = Schema.Union([
  Schema.TaggedStruct("Locked", {}),
  Schema.TaggedStruct("Timeout", {}),
  Schema.TaggedStruct("Unreachable", {}),
  Schema.TaggedStruct("Missing", {}),
  Schema.TaggedStruct("Replaced", {}),
  Schema.TaggedStruct("Corrupt", {}),
  Schema.TaggedStruct("UnsupportedSchema", {}),
  Schema.TaggedStruct("Insecure", {}),
  Schema.TaggedStruct("NeedsMigration", {}),
  Schema.TaggedStruct("CreatedLater", {}),
  Schema.TaggedStruct("Standby", {}),
  Schema.TaggedStruct("TlsFailed", {}),
  Schema.TaggedStruct("StartupParameterRefused", {}),
  Schema.TaggedStruct("UnknownDatabase", {}),
  Schema.TaggedStruct("LoginFailed", {}),
  Schema.TaggedStruct("AccessDenied", {}),
  Schema.TaggedStruct("Full", {}),
  Schema.TaggedStruct("Closed", {}),
  Schema.TaggedStruct("Unknown", {})
])
export type StoreReason = typeof StoreReason.Type

/** A claim failed, so the action is denied. The token may or may not be used up. */
export class ApprovalNonceStoreUnavailable extends Schema.TaggedError<ApprovalNonceStoreUnavailable>()(
  "ApprovalNonceStoreUnavailable",
  { code: Schema.tag("nonce_store_unavailable"), reason: StoreReason }
) {
  override readonly message: string = `The nonce store failed, so the action is denied. ${advice[this.reason._tag]}`
}

/** Opening the database failed, or an operation on it other than a claim. */
export class ApprovalStoreUnavailable extends Schema.TaggedError<ApprovalStoreUnavailable>()(
  "ApprovalStoreUnavailable",
  { code: Schema.tag("store_unavailable"), reason: StoreReason }
) {
  override readonly message: string = `The approval store failed. ${advice[this.reason._tag]}`
}

/** The store has seen a later time than this caller's, so it cannot rule out a replay. */
export class ApprovalClockRollback extends Schema.TaggedError<ApprovalClockRollback>()("ApprovalClockRollback", {
  code: Schema.tag("clock_rollback")
}) {
  override readonly message: string =
    "The store has seen a later time than this host's. Fix the clocks. If one had jumped ahead, run resetClock; expiries that were purged stay refused."
}
