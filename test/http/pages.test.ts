import { Effect, Layer, Redacted, Schema } from "effect"
import { Action, ApprovalLedger } from "effect-approvals"
import { ReviewServer } from "effect-approvals/http"
import { HttpRouter } from "effect/http"
import { describe, expect, it, onTestFinished } from "vitest"
import { sqlitePlace } from "../support/engines.ts"
import { people } from "../support/promiseShop.ts"
import { agent, leader, workflowAt } from "../support/workflow.ts"
import { openSite, ORIGIN } from "./visiting.ts"

const marksIn = (page) => [...new Set(page.match(/(?<=class="mark">)[^<]+/g))]

describe("the pages", () => {
  it("send strict headers with every answer, and a stranger to sign in", async () => {
    const { open, visit } = await openSite({ signInUrl: "/login" })
    const id = await open()
    const stranger = await visit("nobody", `/requests/${id}`)
    expect([stranger.status, stranger.headers.get("location")]).toEqual([
      303,
      `/login?return_to=%2Fapprovals%2Frequests%2F${id}`
    ])
    const paths = ["", "/", `/requests/${id}`, `/requests/${id}/download`, "/requests/none", "/api/requests"]
    for (const { headers } of [stranger, ...(await Promise.all(paths.map((path) => visit("lead", path))))]) {
      expect(Object.fromEntries(headers)).toMatchObject({
        "content-security-policy": expect.stringMatching(/^default-src 'none'.*frame-ancestors 'none'$/),
        "cache-control": "no-store",
        "referrer-policy": "no-referrer"
      })
    }
  })

  it("never ask the sign-in page to return to another host", async () => {
    const { approvals } = await openSite({ reviewUrl: ORIGIN, signInUrl: "/login" })
    const { headers } = await approvals.handler(new Request(`${ORIGIN}//;@other.example.org`))
    expect(new URL(new URL(headers.get("location"), ORIGIN).searchParams.get("return_to"), ORIGIN).origin).toBe(ORIGIN)
  })

  it("show another tenant's request exactly as they show none", async () => {
    const { open, read } = await openSite()
    const id = await open()
    for (const suffix of ["", "/edit", "/download"])
      expect(await read("outsider", `/requests/${id}${suffix}`)).toBe(await read("outsider", "/requests/none"))
    expect(await read("outsider", "/")).toContain("Nothing is waiting for you.")
  })

  it("take a form only from their own origin, with this person's token for this request", async () => {
    const { approvals, open, submit, tokenFor } = await openSite()
    const [id, other] = [await open(), await open({ order: "B" })]
    const token = await tokenFor("lead", id)
    const refused = [
      submit("lead", `${id}/approve`, {}),
      submit("finance", `${id}/approve`, { token }),
      submit("lead", `${other}/approve`, { token }),
      submit("lead", `${id}/approve`, { token }, { origin: "https://other.example.org" }),
      submit("lead", `${id}/approve`, { token }, { "sec-fetch-site": "cross-site" })
    ]
    expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([403, 403, 403, 403, 403])
    expect((await approvals.status(id)).votes).toEqual([])
    const doubleClick = [1, 2].map(() => submit("lead", `${id}/approve`, { token }, { origin: ORIGIN }))
    expect((await Promise.all(doubleClick)).map(({ status }) => status)).toEqual([303, 303])
    expect((await approvals.status(id)).approvedCount).toBe(1)
  })

  it("keep everyone's text as text", async () => {
    const markup = `</textarea>"'><img src=x>`
    const { approvals, open, read } = await openSite()
    const id = await open(
      { order: markup, note: markup, extra: { [markup]: [markup] } },
      { requester: { id: "a", name: markup }, onBehalfOf: { id: markup }, context: { summary: markup } }
    )
    await approvals.approve(id, { ...people.finance, name: markup }, { reason: markup })
    for (const path of ["/", `/requests/${id}`, `/requests/${id}/edit`]) {
      const page = await read("lead", path)
      expect([page.includes("<img"), page.includes("&lt;img")]).toEqual([false, true])
    }
  })

  it("mark hidden characters, in keys too, and leave ordinary scripts and emoji alone", async () => {
    const { open, read } = await openSite()
    const id = await open({ note: "a\u200bb\u202ec\u{e0041}", extra: { "k\u0007": "\u2066" } })
    const hidden = await read("lead", `/requests/${id}`)
    expect(marksIn(hidden)).toEqual(["U+200B", "U+202E", "U+E0041", "U+0007", "U+2066"])
    expect([hidden.includes("holds hidden characters"), /[\u200b\u202e\u{e0041}\u2066]/u.test(hidden)]).toEqual([
      true,
      false
    ])
    expect(await read("lead", `/requests/${id}/edit`)).toContain("which this box cannot show")

    const note = "שלום עולם، مرحبا می\u200cخواهم 👨‍👩‍👧 ❤️ 1️⃣ 🏴󠁧󠁢󠁳󠁣󠁴󠁿"
    const ordinary = await read("lead", `/requests/${await open({ order: "B", note })}`)
    expect([marksIn(ordinary), ordinary.includes(note)]).toEqual([[], true])
  })

  it("show every value differently", async () => {
    const { open, read } = await openSite()
    const values = ["5", 5, "", " ", undefined, null, "null", [], {}, [5], { 1: 5 }, true, "true", "not given"]
    const shown = []
    for (const [order, extra] of values.entries()) {
      const page = await read("lead", `/requests/${await open({ order: `${order}`, extra })}`)
      shown.push(/extra<\/bdi><\/dt>(.*?)<\/section>/s.exec(page)[1].replaceAll(/<[^>]+>/g, ""))
    }
    expect(new Set(shown).size).toBe(values.length)
  })

  it("say when an input is too large to show, and give all of it as a download", async () => {
    const { open, read, visit } = await openSite()
    const note = "x".repeat(1_000_000)
    const id = await open({ note })
    const page = await read("lead", `/requests/${id}`)
    expect([page.includes("too large to show whole"), page.includes("A-1009"), page.length < 50_000]).toEqual([
      true,
      true,
      true
    ])
    expect((await (await visit("lead", `/requests/${id}/download`)).json()).input.note).toBe(note)
  })

  it("tell someone who cannot approve why, and show earlier attempts", async () => {
    const { approvals, open, read } = await openSite()
    await approvals.deny(await open(), people.lead, { reason: "Too much" })
    const id = await open({ cents: 100 })
    await approvals.revoke(people.finance, { by: { id: "operator" } })
    expect(await read("agent", `/requests/${id}`)).toContain("made by you or for you")
    expect(await read("finance", `/requests/${id}`)).toMatch(/Earlier attempts.*Too much.*has been revoked/s)
  })

  it("hide Redacted values everywhere, in an Effect router", async () => {
    const Login = Action.define("small", Schema.Struct({ user: Schema.String, pin: Schema.Redacted(Schema.String) }), {
      editable: ["user", "pin"]
    })
    let id
    const opening = ApprovalLedger.open(
      Login,
      { user: "kiosk", pin: Redacted.make("pin-marker") },
      { requester: agent, expiresIn: "1 day" }
    )
    const { dispose, handler } = HttpRouter.toWebHandler(
      Layer.merge(
        ReviewServer.layer({ authenticate: () => Effect.succeed(leader) }),
        Layer.effectDiscard(Effect.map(opening, (request) => (id = request.id)))
      ).pipe(Layer.provide(workflowAt(sqlitePlace(), { actions: [Login] }))),
      { disableLogger: true }
    )
    onTestFinished(dispose)
    const read = async (path) => (await handler(new Request(`${ORIGIN}/approvals${path}`))).text()
    await read("/")
    for (const path of [`/requests/${id}`, `/requests/${id}/edit`, `/requests/${id}/download`, `/api/requests/${id}`])
      expect(await read(path)).toMatch(/^(?!.*pin-marker).*kiosk/s)
    expect(await read(`/requests/${id}`)).toContain("Secret values are hidden")
  })
})
