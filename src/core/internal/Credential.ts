import * as Equal from "effect/Equal"
import * as Hash from "effect/Hash"
import * as Inspectable from "effect/Inspectable"

export const REDACTED = "<redacted>"

/** The canonical text of a credential. */
export let reveal: (credential: Credential) => string

export let isCredential: (value: object) => value is Credential

/**
 * A signed document that lets its bearer do something. It prints as `<redacted>`.
 *
 * Subclasses show some claims as properties, for the caller's use only: a verifier always reads the text again.
 */
export abstract class Credential extends Inspectable.Class implements Equal.Equal {
  readonly #text: string

  constructor(text: string) {
    super()
    this.#text = text
  }

  toJSON(): string {
    return REDACTED
  }

  override toString(): string {
    return this.toJSON()
  }

  // By default Effect would compare only the public properties, which two tokens for one action can share.
  [Equal.symbol](that: Equal.Equal): boolean {
    return isCredential(that) && that.#text === this.#text
  }

  [Hash.symbol](): number {
    return Hash.string(this.#text)
  }

  static {
    reveal = (credential) => credential.#text
    isCredential = (value) => #text in value
  }
}
