import * as Exit from "effect/Exit"
import { Received } from "../../core/internal/Check.ts"
import { Credential } from "../../core/internal/Credential.ts"
import * as Wire from "../../core/internal/wire.ts"
import { ConsentInvalidReceipt } from "../ConsentError.ts"
import { type Claims, document, type Parsed } from "./receiptFormat.ts"

/** A signed, single-use consent to one tool call. It prints as `<redacted>`; only `serialize` reveals it. */
export class ConsentReceipt extends Credential implements Claims {
  readonly #receiptId: string
  readonly keyId: string
  readonly client: string
  readonly tool: string
  readonly resource: string
  readonly scope: string
  readonly argumentDigest: string
  readonly decision: "allow" | "deny"
  /** Unix seconds, which may be fractional. */
  readonly issuedAt: number
  /** Exclusive. */
  readonly expiresAt: number

  constructor({ claims, text }: Parsed) {
    super(text)
    this.#receiptId = claims.receiptId
    this.keyId = claims.keyId
    this.client = claims.client
    this.tool = claims.tool
    this.resource = claims.resource
    this.scope = claims.scope
    this.argumentDigest = claims.argumentDigest
    this.decision = claims.decision
    this.issuedAt = claims.issuedAt
    this.expiresAt = claims.expiresAt
  }

  /** It serves as the receipt's nonce, so it is not among the properties that a printer can list. */
  get receiptId(): string {
    return this.#receiptId
  }
}

const toInvalidReceipt = ({ message }: { readonly message: string }): ConsentInvalidReceipt =>
  new ConsentInvalidReceipt({ detail: message })

export const orInvalidReceipt = <A>(
  checked: Exit.Exit<A, { readonly message: string }>
): Exit.Exit<A, ConsentInvalidReceipt> => Exit.mapError(checked, toInvalidReceipt)

export const parseReceipt = (input: unknown): Exit.Exit<Parsed, ConsentInvalidReceipt> =>
  orInvalidReceipt(Received.run(() => Wire.read(input, document)))
