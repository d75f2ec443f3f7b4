import { expect, it } from "vitest"
import * as Format from "../../src/core/internal/Format.ts"
import { range } from "../support/fixtures.ts"

it("a compiled run of hex takes exactly the hex digits, in every position", () => {
  const pattern = Format.compile("[0-9a-f]{3}")
  for (const position of range(3)) {
    const taken = range(0x10000)
      .map((code) => String.fromCharCode(code))
      .filter((character) => pattern.test(["0", "0", "0"].with(position, character).join("")))
    expect(taken.join("")).toBe("0123456789abcdef")
  }
})
