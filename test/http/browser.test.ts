import { serve } from "@hono/node-server"
import axe from "axe-core"
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { chromiumBinary, launchChromium } from "../support/chromium.ts"
import { sqlitePlace } from "../support/engines.ts"
import { openShop, people } from "../support/promiseShop.ts"

describe.skipIf(chromiumBinary === undefined)("the page in Chromium", () => {
  let browser
  beforeAll(async () => void (browser = await launchChromium()), 60_000)
  afterAll(() => browser.close())

  const start = async () => {
    let server
    const { port } = await new Promise((resolve) => {
      server = serve(
        {
          fetch: (request) => shop.approvals.handler(request),
          hostname: "127.0.0.1",
          port: 0,
          overrideGlobalObjects: false
        },
        resolve
      )
    })
    const url = `http://127.0.0.1:${port}/approvals`
    const shop = await openShop({ database: sqlitePlace().path, reviewUrl: url })
    const errors = []
    onTestFinished(async () => {
      server.close().closeAllConnections()
      await shop.approvals.close()
    })
    const tabOf = async (who, address = url, options = { javaScriptEnabled: false }) => {
      const context = await browser.newContext(options)
      onTestFinished(() => context.close())
      await context.addCookies([{ name: "who", value: who, url: new URL(url).origin }])
      const tab = await context.newPage()
      tab.on("console", (message) => /Content Security/i.test(message.text()) && errors.push(message.text()))
      await tab.goto(address)
      return tab
    }
    return { ...shop, errors, tabOf, url }
  }
  const press = async (tab, name, role = "button") => {
    await Promise.all([tab.waitForEvent("load"), tab.getByRole(role, { name, exact: true }).click()])
    return tab.locator("main").innerText()
  }

  it("lets two people approve, one by keyboard, and the action runs once", async () => {
    const { ask, errors, runs, tabOf } = await start()
    const { url } = await ask()
    const lead = await tabOf("lead")
    await press(lead, "refund", "link")
    expect(await press(lead, "Approve")).toMatch(/Your approval is recorded.*1 of 2.*1 more from finance/s)
    expect(runs).toEqual([])

    const finance = await tabOf("finance", url)
    await finance.getByLabel("Reason").focus()
    await finance.keyboard.press("Tab")
    await Promise.all([finance.waitForEvent("load"), finance.keyboard.press("Enter")])
    await expect.poll(async () => (await ask()).result, { timeout: 10_000 }).toEqual({ payment: 1 })
    await finance.reload()
    expect(await finance.locator("main").innerText()).toContain("The action ran and succeeded.")
    expect([runs, errors]).toEqual([[{ order: "A-1009", cents: 5000 }], []])
  })

  it("passes a denial's reason to the tool", async () => {
    const { ask, runs, tabOf } = await start()
    const tab = await tabOf("lead", (await ask()).url)
    await tab.getByLabel("Reason").fill("Paid already,\nby hand")
    expect(await press(tab, "Deny")).toContain("denied this request")
    expect([await ask(), runs]).toMatchObject([{ status: "denied", reason: "Paid already,\nby hand" }, []])
  })

  it("takes an edit, with errors beside the field and nothing typed lost", async () => {
    const { approvals, ask, runs, tabOf } = await start()
    const tab = await tabOf("lead", (await ask()).url)
    await press(tab, "Edit", "link")
    await tab.getByLabel("note").fill("Half only")
    for (const mistake of ["2,500", "-1"]) {
      await tab.getByLabel("cents").fill(mistake)
      expect(await press(tab, "Save and approve")).toContain("Correct the marked field.")
      const values = [await tab.locator("[aria-invalid=true]").inputValue(), await tab.getByLabel("note").inputValue()]
      expect(values).toEqual([mistake, "Half only"])
    }
    await tab.getByLabel("cents").fill("2500")
    expect(await press(tab, "Save and approve")).toMatch(/What will run.*2500.*Before the edit.*5000/s)
    await approvals.approve(/request_\w+/.exec(tab.url())[0], people.finance)
    await expect.poll(() => runs, { timeout: 10_000 }).toEqual([{ order: "A-1009", cents: 2500, note: "Half only" }])
  })

  it("approves nothing from a stale page, and says what happened meanwhile", async () => {
    const { approvals, ask, tabOf } = await start()
    const { requestId, url } = await ask()
    const tab = await tabOf("finance", url)
    await tab.getByLabel("Reason").fill("5000 is right")
    const edited = await approvals.edit(requestId, people.lead, { cents: 900_000 })
    expect(await press(tab, "Approve")).toMatch(/Your approval was not recorded.*was edited.*5000 is right/s)
    expect(await press(tab, "Open the edited request", "link")).toContain("900000")
    expect((await approvals.status(edited.request.id)).approvedCount).toBe(1)
  })

  it.each([
    ["a phone", { width: 340, height: 700 }],
    ["a desktop", { width: 1280, height: 800 }]
  ])("has no axe violation and no sideways scrolling on %s, in light and dark", async (_, viewport) => {
    const { approvals, ask, tabOf, url } = await start()
    const extra = { lines: [{ sku: "x".repeat(300), tags: [[[1]], null] }], "\u202e": "" }
    const [open, denied] = [await ask({ extra }, { context: { summary: "Broken" } }), await ask({ order: "B" })]
    await approvals.approve(open.requestId, people.finance, { reason: "Fine" })
    await approvals.deny(denied.requestId, people.lead, { reason: "No" })
    const tab = await tabOf("lead", url, { viewport })
    for (const address of [url, open.url, `${open.url}/edit`, denied.url, `${url}/requests/none`]) {
      await tab.goto(address)
      await tab.evaluate(axe.source)
      for (const colorScheme of ["light", "dark"]) {
        await tab.emulateMedia({ colorScheme })
        const { violations } = await tab.evaluate("axe.run()")
        expect.soft(violations.map(({ id, nodes }) => `${colorScheme} ${id} ${nodes[0].html}`)).toEqual([])
      }
      expect.soft(await tab.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(viewport.width)
    }
  })
})
