import * as Inspectable from "effect/Inspectable"
import type { ApprovalReceipt } from "../ApprovalReceipt.ts"

export interface Verified {
  readonly receipt: ApprovalReceipt
  readonly reviewerRole: string
  readonly keyId: string
  readonly keyFingerprint: string
  readonly consumedAt: number
  readonly expiresAt: number
}

/** Proof, inside this process, that a verifier consumed a token. It prints only its receipt. */
export class ApprovalAuthorization extends Inspectable.Class implements Verified {
  readonly #verified: Verified

  constructor(verified: Verified) {
    super()
    this.#verified = verified
  }

  /** The part to store or log. */
  get receipt(): ApprovalReceipt {
    return this.#verified.receipt
  }

  get reviewerRole(): string {
    return this.#verified.reviewerRole
  }

  get keyId(): string {
    return this.#verified.keyId
  }

  /** Tells the key that verified it from a later one under the same id. */
  get keyFingerprint(): string {
    return this.#verified.keyFingerprint
  }

  /** Unix seconds. */
  get consumedAt(): number {
    return this.#verified.consumedAt
  }

  /** Unix seconds, exclusive: the token's expiry plus the verifier's skew. */
  get expiresAt(): number {
    return this.#verified.expiresAt
  }

  toJSON(): unknown {
    return { _id: "ApprovalAuthorization", receipt: this.receipt }
  }
}

// Membership is the proof. The class alone would not be, since its constructor is reachable from any instance.
const minted = new WeakSet<object>()

export const mint = (verified: Verified): ApprovalAuthorization => {
  const authorization = new ApprovalAuthorization(verified)
  Object.freeze(verified.receipt)
  minted.add(Object.freeze(authorization))
  return authorization
}

export const isMinted = (value: unknown): value is ApprovalAuthorization =>
  typeof value === "object" && value !== null && minted.has(value)
