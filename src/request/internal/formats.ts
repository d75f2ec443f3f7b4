import * as Format from "../../core/internal/Format.ts"

export const requestId = Format.text("invalid_request_id", "request_[0-9a-f]{32}")

/** `person:`, the secret's fingerprint, a colon, and the keyed digest of the user id. */
export const pseudonym = Format.text("invalid_pseudonym", "person:[0-9a-f]{16}:[0-9a-f]{64}")

export const secretFingerprintOf = (person: string): string => person.slice(0, person.lastIndexOf(":"))
