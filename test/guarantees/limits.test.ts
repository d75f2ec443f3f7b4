import { expect, it } from "vitest"
import { runScript } from "../support/children.ts"
import { limits } from "./limits.ts"

it("each limit holds just below, at, just above and at ten times its size, in a capped heap and time", async () => {
  const report = await runScript(new URL("./limits.ts", import.meta.url), ["--max-old-space-size=512"], ["report"])
  expect(report).toEqual(
    Object.fromEntries(Object.entries(limits).map(([name, [, code]]) => [name, ["ok", "ok", code, code]]))
  )
})
