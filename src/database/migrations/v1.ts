import type { Step } from "./Step.ts"

export const v1: Step = {
  create: ({ asciiText, integer, keyed, numbered, serial }) => [
    // Numbered, so that the rows and their index by expiry grow at the end, and a batch touches fewer pages.
    `CREATE TABLE approval_nonces (digest ${asciiText} PRIMARY KEY, expires_at ${integer} NOT NULL)${numbered}`,
    "CREATE INDEX approval_nonces_by_expiry ON approval_nonces (expires_at)",
    `CREATE TABLE approval_nonce_purges (id ${integer} PRIMARY KEY, history TEXT NOT NULL)${keyed}`,
    `INSERT INTO approval_nonce_purges VALUES (1, '{"watermark":-1,"spans":[]}')`,

    `CREATE TABLE approval_slots (slot TEXT PRIMARY KEY, seen_at ${integer} NOT NULL, progress TEXT)${keyed}`,
    "CREATE INDEX approval_slots_by_time ON approval_slots (seen_at)",
    `CREATE TABLE approval_token_tombstones (token_digest TEXT PRIMARY KEY)${keyed}`,

    `CREATE TABLE approval_requests (position ${serial}, id TEXT NOT NULL UNIQUE, ` +
      `idempotency_key TEXT NOT NULL UNIQUE, action_class TEXT NOT NULL, expires_at ${integer} NOT NULL, ` +
      `has_key ${integer} NOT NULL, state TEXT NOT NULL, details TEXT NOT NULL)${numbered}`,
    "CREATE INDEX approval_requests_by_state ON approval_requests (state, position)",
    "CREATE INDEX approval_requests_by_class ON approval_requests (action_class, position)",
    "CREATE INDEX approval_requests_by_both ON approval_requests (action_class, state, position)",
    "CREATE INDEX approval_requests_by_expiry ON approval_requests (state, expires_at)",
    `CREATE TABLE approval_key_tombstones (idempotency_key TEXT PRIMARY KEY)${keyed}`
  ]
}
