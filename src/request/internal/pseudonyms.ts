/** From a user id to the text that stands for that person. */
import { Argument } from "../../core/internal/Check.ts"
import { hmacHex, type KeyObject } from "../../core/internal/crypto.ts"
import * as Format from "../../core/internal/Format.ts"

const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/u
const EMAIL_OR_UUID = /^(?:[^\s@]+@[^\s@]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/i

/** Two spellings of one id must not make two people. */
export const readUserId = (given: unknown, field: string): string => {
  const id = Argument.expect(Format.identifier, given, field)
  if (INVISIBLE.test(id)) Argument.refuse("invalid_user_id", field)
  return (EMAIL_OR_UUID.test(id) ? id.toLowerCase() : id).normalize("NFC")
}

/** `person:` and the secret's fingerprint, with which all of its pseudonyms begin. */
export const realmOfSecret = (secret: KeyObject | Uint8Array): string =>
  `person:${hmacHex(secret, "effect-approvals.pseudonym-secret.v1").slice(0, 16)}`

export const pseudonymIn = (realm: string, secret: KeyObject | Uint8Array, userId: string): string =>
  `${realm}:${hmacHex(secret, `effect-approvals.pseudonym.v1\0${userId}`)}`
