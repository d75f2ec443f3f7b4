/** What the issuer and the verifier both need: the call's binding, and its key. */
import * as Effect from "effect/Effect"
import { Argument } from "../../core/internal/Check.ts"
import { domainDigest } from "../../core/internal/crypto.ts"
import * as Format from "../../core/internal/Format.ts"
import type { ApprovalKey } from "../../keys/internal/Key.ts"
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

/** Call inside `Argument.run`. The arguments are always hashed here; no caller can supply their digest. */
export const readBinding = (call: Call): Binding => ({
  client: Argument.expect(Format.identifier, call.client, "client"),
  tool: Argument.expect(Format.identifier, call.tool, "tool"),
  resource: Argument.expect(Format.identifier, call.resource, "resource"),
  scope: Argument.expect(Format.identifier, call.scope, "scope"),
  argumentDigest: digestArguments(call.arguments)
})

/** What the nonce store holds for a receipt. */
export const claimedDigest = (receiptId: string): string => domainDigest(VERSION, receiptId)

/** The format knows only HMAC. A receipt has no role, so a key that is limited to roles must not sign one. */
export const consentKey = (
  keys: KeyProvider["Service"],
  keyId: string
): Effect.Effect<ApprovalKey, ConsentKeyUnavailable> =>
  Effect.matchEffect(keys.get(keyId), {
    onFailure: () => new ConsentKeyUnavailable(),
    onSuccess: (key) =>
      key.algorithm === "hmac-sha256" && key.roles === undefined ? Effect.succeed(key) : new ConsentKeyUnavailable()
  })
