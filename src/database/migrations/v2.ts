/** Requests become lists of events. `docs/architecture.md` says what each table is for. */
import { copyRequests } from "./copyV1Requests.ts"
import type { Step } from "./Step.ts"

export const v2: Step = {
  create: ({ asciiText: text, bytes, integer, keyed, numbered, serial }) => [
    `CREATE TABLE approval_settings (name ${text} PRIMARY KEY, value TEXT NOT NULL)${keyed}`,

    `CREATE TABLE approval_keys (digest ${text} PRIMARY KEY, version ${integer} NOT NULL, final_state TEXT)${keyed}`,

    `CREATE TABLE approval_events (key_digest ${text} NOT NULL, seq ${integer} NOT NULL, request_id ${text} NOT NULL, ` +
      `approver ${text}, open_until ${integer}, body TEXT NOT NULL, note ${bytes}, payload ${bytes}, ` +
      `PRIMARY KEY (key_digest, seq))${numbered}`,
    "CREATE INDEX approval_events_by_approver ON approval_events (approver, open_until) WHERE approver IS NOT NULL",

    `CREATE TABLE approval_ledger (position ${serial}, id ${text} NOT NULL UNIQUE, key_digest ${text} NOT NULL, ` +
      `tenant ${text} NOT NULL, action_class ${text} NOT NULL, bucket ${text} NOT NULL, events ${integer} NOT NULL, ` +
      `opened_at ${integer} NOT NULL, changed_at ${integer} NOT NULL, expires_at ${integer} NOT NULL, ` +
      `due_at ${integer}, ready_at ${integer})${numbered}`,
    "CREATE INDEX approval_ledger_by_bucket ON approval_ledger (bucket, position)",
    "CREATE INDEX approval_ledger_by_tenant ON approval_ledger (tenant, bucket, position)",
    "CREATE INDEX approval_ledger_by_class ON approval_ledger (action_class, bucket, position)",
    "CREATE INDEX approval_ledger_by_urgency ON approval_ledger (tenant, bucket, due_at, position) WHERE due_at IS NOT NULL",
    "CREATE INDEX approval_ledger_by_due ON approval_ledger (due_at, position) WHERE due_at IS NOT NULL",
    "CREATE INDEX approval_ledger_by_ready ON approval_ledger (bucket, ready_at, position) WHERE ready_at IS NOT NULL",

    `CREATE TABLE approval_profiles (bucket ${text} PRIMARY KEY, body TEXT NOT NULL)${numbered}`,
    `CREATE TABLE approval_revocations (serial ${integer} PRIMARY KEY, body TEXT NOT NULL, note ${bytes})${numbered}`,

    `CREATE TABLE approval_outbox (request_id ${text} PRIMARY KEY, delivered ${integer} NOT NULL, ` +
      `events ${integer} NOT NULL, failures ${integer} NOT NULL, due_at ${integer} NOT NULL)${keyed}`,
    "CREATE INDEX approval_outbox_by_due ON approval_outbox (due_at)"
  ],
  copy: copyRequests,
  drop: ["approval_requests", "approval_key_tombstones"]
}
