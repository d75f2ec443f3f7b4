import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { sqlitePlace } from "../support/engines.ts"
import { people } from "../support/promiseShop.ts"
import { install } from "./installed.ts"

describe("the command line", () => {
  it("tells success, refusal, misuse and an outage apart, and creates no database by accident", async () => {
    const place = sqlitePlace()
    const { cli, configure } = install(place)
    const codesOf = async (...commands) =>
      (await Promise.all(commands.map((one) => cli(...one.split(" "))))).map(({ code }) => code)
    configure({}, "await createApprovals(config)")
    expect([await codesOf("list", "migrate"), existsSync(place.path)]).toEqual([[3, 3], false])
    expect(await codesOf("migrate --create", "--help", "keygen")).toEqual([0, 0, 0])
    expect(await codesOf(`cancel request_${"0".repeat(32)}`)).toEqual([1])
    expect(
      await codesOf("approve", "resolve x", "list --state stuck", "list --config none.js", "export --from 2027-02-30")
    ).toEqual([2, 2, 2, 2, 2])
  })

  it("reads a configuration in Effect form, filters, erases, and lets no control character through", async () => {
    const { cli, configure, json, start } = install(sqlitePlace())
    const { approvals, open } = await start()
    const nasty = "\u001b[2J\r\u009b\u202e"
    const id = await open(
      { note: nasty },
      { requester: { id: "a", name: nasty }, context: { summary: `${nasty}\nState` } }
    )
    await approvals.deny(id, people.lead, { reason: nasty })
    const other = await open({}, { tenant: "globex" })
    configure({}, "workflowAt(config.database, { policies: config.policies, actions: [] })")

    for (const command of [["list"], ["show", id], ["show", id, "--json"], ["export", id]]) {
      const { stderr, stdout } = await cli(...command)
      expect([stderr, stdout.includes(id), stdout.match(/[[\p{Cc}\p{Cf}]--\n]/gv)]).toEqual(["", true, null])
    }
    expect((await json("list", "--tenant", "globex", "--class", "refund")).items).toMatchObject([
      { request: { id: other } }
    ])
    await json("erase", id, "--by", "operator")
    expect([(await approvals.details(id)).input, await json("prune")]).toEqual([undefined, { pruned: 0 }])
  })

  it("reports no success when its output cannot be written", async () => {
    const { bin, cwd, env, write } = install(sqlitePlace())
    write("empty.json", '{ "keys": [] }')
    const child = spawn(bin, ["verify", "empty.json", "--keys", "empty.json"], { cwd, env })
    child.stdout.destroy()
    expect(await once(child, "exit")).toEqual([1, null])
  })

  it("lists blocked requests and undelivered events", async () => {
    const { configure, json, start } = install(sqlitePlace())
    await (await start({ worker: true, onEvent: () => {} })).approvals.close()
    const id = await (await start()).open()
    configure({}, "workflowAt(config.database, { actions: [] })")
    expect(await json("stuck")).toMatchObject([
      { id, problem: "no_policy" },
      { id, problem: "undelivered_events" }
    ])
  })

  it("exports a period as JSON Lines, and verifies it as it may be saved, with no configuration", async () => {
    const { cli, start, write } = install(sqlitePlace())
    const { approvals, approveBoth, open } = await start()
    const [approved, denied] = [await open(), await open({ order: "B" }), await open({ order: "C" })]
    await Promise.all([approveBoth(approved), approvals.deny(denied, people.lead)])
    const { stdout: lines } = await cli("export", "--from", "2020-01-01")
    expect((await cli("export", "--to", "2020-01-01")).stdout).toBe("")
    write("keys.json", `\ufeff${(await cli("keys")).stdout}`)
    write("approvals.config.mjs", "throw new Error('not needed')")

    const verify = (text) => (write("evidence", text), cli("verify", "evidence", "--keys", "keys.json"))
    const { code, stdout } = await verify(`\ufeff${lines.replaceAll("\n", "\r\n")}`)
    expect([code, stdout.match(/(?<=Verdict: ).*(?=\.)/g)]).toEqual([
      0,
      ["approved by people", "DENIED", "NOT APPROVED"]
    ])
    expect((await verify(JSON.stringify(JSON.parse(lines.split("\n")[0]), undefined, 4))).code).toBe(0)
    expect(await verify(lines.replace('"order":"B"', '"order":"D"'))).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Document 2 is NOT VALID.*2 of 3/s)
    })
    expect((await verify("")).code).toBe(1)
    write("keys.json", "{}")
    expect(await verify(lines)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining("public_keys") })
  })
})
