// Each follows a runbook of docs/operations.md.
import { Effect } from "effect"
import { copyFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { restore } from "../database/stored/restore.ts"
import { postgresPlace, postgresUrl, sqlitePlace } from "../support/engines.ts"
import { people } from "../support/promiseShop.ts"
import { install } from "./installed.ts"

describe.each([["SQLite", sqlitePlace], ...(postgresUrl ? [["PostgreSQL", postgresPlace]] : [])])(
  "on %s",
  (_, newPlace) => {
    it("an unknown outcome is found, looked at and resolved", async () => {
      const { cli, json, start } = install(newPlace())
      const { approveBoth, ask, open } = await start({}, { run: () => Promise.reject(new Error("timed out")) })
      const id = await open()
      await approveBoth(id)
      expect((await ask()).state).toBe("unknown")

      expect(await json("stuck")).toEqual([
        { id, problem: "unknown_outcome", next: expect.stringContaining(`resolve ${id}`) }
      ])
      expect((await cli("show", id)).stdout).toMatch(/\(unknown\).*Idempotency key.*"cents": 5000.*Lead one approved/s)
      expect((await cli("resolve", id, "--outcome", "succeeded", "--by", "operator")).stdout).toBe(
        `${id} is succeeded.\n`
      )
      expect([(await cli("stuck")).stdout, (await ask()).state]).toEqual(["Nothing is stuck.\n", "succeeded"])
    })

    it("a person who has left loses their approvals, and can give no more", async () => {
      const { cli, json, start } = install(newPlace())
      const { approvals, approveBoth, ask, open, runs } = await start()
      const id = await open()
      await approveBoth(id)

      expect((await cli("revoke", people.lead.id, "--by", "operator")).code).toBe(0)
      expect((await json("list", "--state", "pending")).items).toMatchObject([{ approvedCount: 1 }])
      await expect(approvals.approve(id, people.lead)).rejects.toMatchObject({ reason: { _tag: "Revoked" } })
      expect([(await ask()).status, runs]).toEqual(["pending", []])

      await cli("reinstate", people.lead.id, "--by", "operator")
      expect((await approvals.status(id)).state).toBe("pending")
      expect((await approvals.approve(id, people.lead)).state).toBe("approved")
    })

    it("a leaked secret is replaced, which voids open approvals and keeps content and earlier evidence", async () => {
      const { cli, configure, json, start, write } = install(newPlace())
      const { approvals, approveBoth, ask, config, open } = await start()
      const [done, waiting] = [await open(), await open({ order: "B" })]
      await Promise.all([approveBoth(done), approveBoth(waiting)])
      await ask()
      write("old-keys.json", (await cli("keys")).stdout)
      write("before.json", (await cli("export", done)).stdout)
      await approvals.close()

      const secrets = { secret: (await json("keygen")).secret, formerSecrets: [config.secret] }
      configure({ secret: secrets.secret })
      expect(await cli("list")).toMatchObject({ code: 2, stderr: expect.stringContaining("wrong_secret") })
      configure(secrets)
      expect(await json("show", waiting)).toMatchObject({
        status: { state: "pending", approvedCount: 0 },
        input: { order: "B" }
      })
      expect((await json("verify", "before.json", "--keys", "old-keys.json")).verdict).toBe("approved_by_people")
      expect((await (await start(secrets)).approveBoth(waiting)).state).toBe("approved")
    })

    it("an upgrade is refused until it is asked for, and then keeps every request", async () => {
      const place = newPlace()
      await Effect.runPromise(restore("v1", place))
      const { cli, json } = install(place)
      expect(await cli("list")).toMatchObject({ code: 3, stderr: expect.stringContaining("migrate") })
      expect(await json("migrate")).toEqual({ version: 2 })
      expect(await json("check")).toEqual({ requests: 3, damaged: [] })
      expect((await json("list")).items.map(({ state }) => state)).toEqual(["expired", "succeeded", "denied"])
    })
  }
)

it("a restored backup is reconciled before any worker starts, so nothing runs again", async () => {
  const [live, restored] = [sqlitePlace(), sqlitePlace()]
  const { cli, configure, json, start } = install(restored)
  const before = await start({}, {}, live)
  const [paid, denied] = [await before.open(), await before.open({ order: "B" })]
  await Promise.all([before.approveBoth(paid), before.approveBoth(denied)])
  copyFileSync(live.path, restored.path)
  await before.approvals.deny(denied, people.lead)
  expect((await before.ask()).status).toBe("executed")

  // Even a configuration that would start a worker runs nothing under the command.
  configure({}, "await createApprovals(config)")
  expect((await json("list", "--state", "approved")).items).toHaveLength(2)
  const secrets = { secret: (await json("keygen")).secret, formerSecrets: [before.config.secret] }
  configure(secrets)
  expect([(await cli("check")).code, (await json("list", "--state", "approved")).items]).toEqual([0, []])
  expect((await json("cancel", paid, "--by", "operator")).state).toBe("cancelled")

  const after = await start({ ...secrets, worker: true })
  const answers = [await after.ask(), await after.ask({ order: "B" })]
  expect([answers.map(({ status }) => status), after.runs]).toEqual([["cancelled", "pending"], []])
})
