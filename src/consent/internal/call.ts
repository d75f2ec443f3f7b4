/** What the issuer and the verifier both need: the call's binding, and its key. */
import * as Effect from "effect/Effect"
import { Argument } from "../../core/internal/Check.ts"
import * as Format from "../../core/internal/Format.ts"
import type { ApprovalKey } from "../../keys/internal/Key.ts"
import { eagerLookupOf } from "../../keys/internal/lookup.ts"
import type { KeyProvider } from "../../keys/KeyProvider.ts"
import { ConsentKeyUnavailable } from "../ConsentError.ts"
import { digestArguments } from "./pythonJson.ts"
import { type Binding, VERSION } from "./receiptFormat.ts"

/** One tool call. Each name is 1 to 512 characters, without white space around it. */
export interface Call {
  readonly client: string
  readonly tool: string
  readonly resource: string
  readonly scope: string
  /** Plain JSON, exactly as the tool receives it. */
  readonly arguments: unknown
}

const readName = (value: string, valid: string | undefined, field: string): string =>
  value === valid && valid !== undefined ? value : Argument.expect(Format.identifier, value, field)

/**
 * The arguments are always hashed here; no caller can supply their digest.
 * A name that equals one in `valid` has passed its format check already.
 */
export const readBindingOrThrow = (call: Call, valid?: Binding): Binding => ({
  client: readName(call.client, valid?.client, "client"),
  tool: readName(call.tool, valid?.tool, "tool"),
  resource: readName(call.resource, valid?.resource, "resource"),
  scope: readName(call.scope, valid?.scope, "scope"),
  argumentDigest: digestArguments(call.arguments)
})

/** The text whose digest the nonce store holds for a receipt. */
export const claimedText = (receiptId: string): string => `${VERSION}\0${receiptId}`

/** The format knows only HMAC. A receipt has no role, so a key that is limited to roles must not sign one. */
export const consentKeyEager = (
  keys: KeyProvider["Service"],
  keyId: string
): Effect.Effect<ApprovalKey, ConsentKeyUnavailable> =>
  Effect.flatMapEager(
    Effect.mapErrorEager(eagerLookupOf(keys)(keyId), () => new ConsentKeyUnavailable()),
    (key) =>
      key.algorithm === "hmac-sha256" && key.roles === undefined ? Effect.succeed(key) : new ConsentKeyUnavailable()
  )
