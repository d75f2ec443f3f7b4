import type * as Schema from "effect/Schema"
import { domainDigest } from "../../core/internal/crypto.ts"
import type { Path } from "../../core/internal/plainJson.ts"
import type { Written } from "./exact.ts"

/** `inputText` is canonical JSON, and the two keys are in RFC 8785 order. */
export const digestOfAction = (name: string, inputText: string): string =>
  domainDigest("effect-approvals.action.v1", `{"action":${JSON.stringify(name)},"input":${inputText}}`)

/** An input as it was hashed. Its JSON holds `Redacted` values in the clear, so a log of the snapshot leaves that out. */
export class Snapshot<A> {
  readonly digest: string
  /** A copy, read back from the JSON. */
  readonly input: A
  readonly #written: Written<A>

  constructor(name: string, written: Written<A>) {
    this.digest = digestOfAction(name, written.text)
    this.input = written.copy
    this.#written = written
  }

  /** The JSON value that the digest covers. Store this, and read it back with `action.decode`. */
  get json(): Schema.Json {
    return JSON.parse(this.text)
  }

  /** The same as RFC 8785 text. */
  get text(): string {
    return this.#written.text
  }

  /** The paths of the input's `Redacted` values. */
  get redacted(): ReadonlyArray<Path> {
    return this.#written.redacted
  }
}
