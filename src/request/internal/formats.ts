import * as Format from "../../core/internal/Format.ts"

export const requestId = Format.text("invalid_request_id", "request_[0-9a-f]{32}")

/** `person:`, the secret's fingerprint, a colon, and the keyed digest of the user id. */
export const pseudonym = Format.text("invalid_pseudonym", "person:[0-9a-f]{16}:[0-9a-f]{64}")

/** The part of a pseudonym that names its secret. */
export const realmOf = (person: string): string => person.slice(0, person.lastIndexOf(":"))

export const salt = Format.text("invalid_salt", "[0-9a-f]{32}")

// `\P{Cs}` is any whole character, so the lengths count as people do, and no half of an emoji passes.
export const personName = Format.text("invalid_name", "\\P{Cs}{1,200}", 400)
export const reason = Format.text("invalid_reason", "\\P{Cs}{1,2000}", 4000)
export const tenant = Format.text("invalid_tenant", "(?!\\s)[^\\p{Cc}\\p{Cs}]{1,200}(?<!\\s)", 400)
