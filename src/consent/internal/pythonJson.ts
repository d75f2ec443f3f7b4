/** JSON as Python's `json.dumps(sort_keys=True, separators=(",", ":"))` writes it, which OpenMed signs and hashes. */
import { sha256 } from "../../core/internal/crypto.ts"
import { type Style, writePlainJson } from "../../core/internal/plainJson.ts"

/** Python's `repr` of a float. The digits are JavaScript's; only where exponents start, and their width, differ. */
export const writeFloat = (value: number): string => {
  const size = Math.abs(value)
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) return value.toExponential().replace(/e([+-])(\d)$/, "e$10$2")
  return Number.isInteger(value) ? `${value}.0` : String(value)
}

const NOT_ASCII = /[\x7f-\uffff]/
const BACKSLASH_U = 0x5c75

/** The two hex digits of each byte, as 16 bits. */
const HEX_PAIRS = Uint16Array.from({ length: 256 }, (_, byte) =>
  Buffer.from(byte.toString(16).padStart(2, "0")).readUint16BE()
)

/** Into a buffer, since `replace` with a callback takes seconds on megabytes of text that is not Latin. */
export const escapeToAscii = (json: string): string => {
  if (!NOT_ASCII.test(json)) return json
  const bytes = Buffer.allocUnsafeSlow(json.length * 6)
  const view = new DataView(bytes.buffer)
  let length = 0
  for (let index = 0; index < json.length; index++) {
    const unit = json.charCodeAt(index)
    if (unit < 0x7f) view.setUint8(length++, unit)
    else {
      view.setUint16(length, BACKSLASH_U)
      view.setUint16(length + 2, HEX_PAIRS[unit >> 8] ?? 0)
      view.setUint16(length + 4, HEX_PAIRS[unit & 0xff] ?? 0)
      length += 6
    }
  }
  return bytes.toString("latin1", 0, length)
}

/** JavaScript sorts by UTF-16 unit, which puts an emoji before U+E000 to U+FFFF. */
const byCodePoint = (a: string, b: string): number => {
  for (let index = 0; ; index++) {
    const left = a.codePointAt(index) ?? -1
    const right = b.codePointAt(index) ?? -1
    if (left !== right || left === -1) return left - right
  }
}

const PYTHON: Style = {
  compareKeys: byCodePoint,
  writeNumber: (value) => (Number.isInteger(value) ? String(value) : writeFloat(value)),
  isLenient: true
}

export const digestArguments = (value: unknown): string =>
  sha256(escapeToAscii(writePlainJson(value, "arguments", PYTHON)))
