/** The formats of single values. Each serves argument checks, parsers and Schemas alike. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"

/** What a value must be, and the failure code for one that is not. */
export interface Rule<A, Code extends string = string> {
  readonly code: Code
  readonly is: (value: unknown) => value is A
}

export interface Format<A, Code extends string = string> extends Rule<A, Code> {
  readonly schema: Schema.Codec<A>
}

export interface TextFormat<Code extends string> extends Format<string, Code> {
  /** The regular expression, without anchors or capturing groups. */
  readonly source: string
  readonly maxLength: number
}

/**
 * Anchors a pattern, and makes its runs of hex three times quicker. The two ranges of `[0-9a-f]` make the CPU
 * mispredict on random digits, so a run is matched as `0` to `f` less what lies between `9` and `a`, and unrolled.
 */
export const compile = (source: string): RegExp => {
  const hexRun = (_: string, length: string): string => `(?=${"[0-f]".repeat(+length)})${"[^:-`]".repeat(+length)}`
  return new RegExp(`^(?:${source.replaceAll(/\[0-9a-f\]\{(\d+)\}/g, hexRun)})$`, /\\p\{/i.test(source) ? "u" : "")
}

export const text = <Code extends string>(code: Code, source: string, maxLength = 512): TextFormat<Code> => {
  const pattern = compile(source)
  return {
    code,
    source,
    maxLength,
    is: (value): value is string => Predicate.isString(value) && value.length <= maxLength && pattern.test(value),
    schema: Schema.String.check(
      Schema.isMaxLength(maxLength).abort(),
      Schema.isPattern(new RegExp(`^(?:${source})$`, "u"))
    )
  }
}

export const integer = <Code extends string>(
  code: Code,
  minimum: number,
  maximum: number = Number.MAX_SAFE_INTEGER
): Format<number, Code> => ({
  code,
  is: (value): value is number =>
    Predicate.isNumber(value) && Number.isInteger(value) && value >= minimum && value <= maximum,
  schema: Schema.Int.check(Schema.isBetween({ minimum, maximum }))
})

export const oneOf = <Code extends string, const A extends string | boolean>(
  code: Code,
  literals: ReadonlyArray<A>
): Format<A, Code> => ({
  code,
  is: (value): value is A => literals.some((literal) => literal === value),
  schema: Schema.Literals(literals)
})

const LABEL = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
const NAME = "[a-z][a-z0-9-]{0,63}"
const VERSION_PART = "(?:0|[1-9][0-9]*)"

/** `NAMESPACE/NAME[@X.Y.Z]`, which follows `role:` or `capability:`. */
export const QUALIFIED_NAME = `${LABEL}(?:\\.${LABEL})+/${NAME}(?:@${VERSION_PART}\\.${VERSION_PART}\\.${VERSION_PART})?`

export const MAX_SKEW_SECONDS = 300
export const MAX_LIFETIME_SECONDS = 86_400

export const digest = text("invalid_digest", "sha256:[0-9a-f]{64}")
export const role = text("invalid_reviewer_role", `role:${QUALIFIED_NAME}`)
export const actionClass = text("invalid_action_class", NAME)
export const nonce = text("invalid_nonce", "nonce_[0-9a-f]{32}")
export const keyId = text("invalid_key_id", "[a-z][a-z0-9._-]{0,127}")
export const timestamp = integer("invalid_timestamp", 0)
export const skewSeconds = integer("invalid_skew_limit", 0, MAX_SKEW_SECONDS)
export const capacity = integer("invalid_capacity", 1)
export const callback = { code: "invalid_options", is: Predicate.isFunction } as const
export const anyText = { code: "invalid_options", is: Predicate.isString } as const
export const flag = oneOf("invalid_options", [true, false])

// White space as Python's `str.strip` sees it. A code point is up to two UTF-16 units, hence the length of 1024.
const VISIBLE = "[^\\p{White_Space}\\x1c-\\x1f]"
export const identifier = text("invalid_identifier", `(?=${VISIBLE})[^]{1,512}(?<=${VISIBLE})`, 1024)
