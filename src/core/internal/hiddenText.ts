/** Characters that a reader cannot see, or that change how their neighbours read. */

const HIDDEN = String.raw`[[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]--[\n\t]]`
// Persian and the Indic scripts need a joiner or a non-joiner inside ordinary words.
const JOINING = String.raw`[\p{scx=Arabic}\p{scx=Syriac}\p{scx=Devanagari}\p{scx=Bengali}\p{scx=Gurmukhi}\p{scx=Gujarati}\p{scx=Oriya}\p{scx=Tamil}\p{scx=Telugu}\p{scx=Kannada}\p{scx=Malayalam}\p{scx=Sinhala}]`
const LETTER = String.raw`[${JOINING}&&[\p{L}\p{M}]]`
const ORDINARY = String.raw`(?=[\p{Emoji}])\p{RGI_Emoji}|\r\n|(?<=${LETTER})[\u200c\u200d](?=${LETTER})`

const ANY_HIDDEN = new RegExp(HIDDEN, "v")
// Compiling every emoji sequence takes a while, and most text never needs it.
let pieces: RegExp | undefined

/** Plain text, or the name of one hidden character, such as `U+202E`. */
export type Piece = string | { readonly mark: string }

export const splitHidden = (text: string): ReadonlyArray<Piece> => {
  if (!ANY_HIDDEN.test(text)) return [text]
  const found: Array<Piece> = []
  let from = 0
  for (const { 1: hidden, index } of text.matchAll((pieces ??= new RegExp(`${ORDINARY}|(${HIDDEN})`, "gv")))) {
    if (hidden === undefined) continue
    found.push(text.slice(from, index), {
      mark: `U+${hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`
    })
    from = index + hidden.length
  }
  return [...found, text.slice(from)]
}

/** JSON in which every such character is written as its escape. It reads back as the same value. */
export const toVisibleJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, undefined, indent).replace(new RegExp(HIDDEN, "gv"), (hidden) =>
    hidden.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
  )
