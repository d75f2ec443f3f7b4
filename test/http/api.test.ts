import { describe, expect, it } from "vitest"
import { people } from "../support/promiseShop.ts"
import { openSite, ORIGIN, outcomeOf } from "./visiting.ts"

describe("the JSON API", () => {
  it("lists, shows, edits, approves and denies", async () => {
    const { open, post, visit } = await openSite()
    const [id, other] = [await open(), await open({ order: "B" })]
    const get = async (path) => (await visit("lead", `/api/${path}`)).json()
    expect((await get("requests")).items.map(({ request }) => request.id)).toEqual([id, other])
    expect(await get(`requests/${id}`)).toMatchObject({ input: { order: "A-1009", cents: 5000 }, canApprove: true })

    const edited = await (await post("lead", `${id}/edit`, { changes: { cents: 4000 }, reason: "Less" })).json()
    expect(edited).toMatchObject({ replaces: id, approvedCount: 1 })
    const stale = await post("finance", `${id}/approve`)
    expect([stale.status, (await stale.json()).replacedBy]).toEqual([409, edited.request.id])
    expect((await (await post("finance", `${edited.request.id}/approve`)).json()).state).toBe("approved")
    expect((await (await post("finance", `${other}/deny`, { reason: "No" })).json()).state).toBe("denied")
    expect([(await get("requests")).items.length, (await get("requests?view=recent")).items.length]).toEqual([0, 3])
    expect(Object.keys((await get("openapi.json")).paths)).toHaveLength(5)
  })

  it("pages through more than 50 requests", async () => {
    const { open, visit } = await openSite()
    const ids = await Promise.all(Array.from({ length: 60 }, (_, order) => open({ order: `${order}` })))
    const first = await (await visit("lead", "/api/requests")).json()
    const second = await (await visit("lead", `/api/requests?cursor=${first.cursor}`)).json()
    expect([...first.items, ...second.items].map(({ request }) => request.id).sort()).toEqual(ids.sort())
  })

  it("answers each failure with a status and a code, and changes nothing", async () => {
    const { approvals, open, post, visit } = await openSite()
    const id = await open()
    const endless = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(65_536)) })
    const answers = {
      "401 unauthenticated": [visit("nobody", "/api/requests"), post("nobody", `${id}/approve`)],
      "404 unknown_request": [
        visit("outsider", `/api/requests/${id}`),
        post("outsider", `${id}/deny`),
        post("lead", `request_${"0".repeat(32)}/approve`)
      ],
      "403 ineligible_vote": [post("agent", `${id}/approve`)],
      "403 not_allowed": [post("lead", `${id}/edit`, { changes: { order: "B" } })],
      "403 cross_origin": [
        { origin: "https://other.example.org" },
        { origin: "null" },
        { "sec-fetch-site": "same-site" },
        { origin: ORIGIN, "sec-fetch-site": "cross-site" }
      ].map((headers) => post("lead", `${id}/approve`, {}, headers)),
      "415 unsupported_media_type": [post("lead", `${id}/approve`, "{}", { "content-type": "text/plain" })],
      "413 body_too_large": [
        post("lead", `${id}/deny`, { reason: "x".repeat(2 ** 20) }),
        visit("lead", `/api/requests/${id}/deny`, { method: "POST", body: endless, duplex: "half" })
      ],
      "400 invalid_body": [post("lead", `${id}/approve`, { raeson: "x" }), post("lead", `${id}/edit`, {})],
      "400 invalid_json": [post("lead", `${id}/approve`, "{")],
      "400 invalid_reason": [post("lead", `${id}/deny`, { reason: "x".repeat(2001) })],
      "400 invalid_view": [visit("lead", "/api/requests?view=all")]
    }
    for (const [expected, responses] of Object.entries(answers)) {
      for (const response of responses) expect.soft(await outcomeOf(await response)).toBe(expected)
    }
    for (const path of [`/api/requests/${id}/approve`, `/requests/${id}/approve`, `/requests/${id}/deny`])
      expect((await visit("lead", path)).status).toBe(404)
    expect(await approvals.status(id)).toMatchObject({ state: "pending", votes: [] })
  })

  it("names the field of a bad edit", async () => {
    const { open, post } = await openSite()
    const response = await post("lead", `${await open()}/edit`, { changes: { cents: 1.5 } })
    expect([response.status, (await response.json()).path]).toEqual([400, ["cents"]])
  })

  it("lets nobody in without authenticate, or when it fails", async () => {
    await expect((await openSite({ authenticate: undefined })).visit("lead", "/")).rejects.toMatchObject({
      field: "authenticate"
    })
    const failing = await openSite({ authenticate: () => Promise.reject(new Error("session-marker")) })
    const response = await failing.visit("lead", "/api/requests")
    expect([response.status, await response.text()]).toEqual([500, expect.not.stringContaining("marker")])
    const careless = await openSite({ authenticate: async () => ({ ...people.lead, id: undefined }) })
    expect((await careless.visit("lead", "/api/requests")).ok).toBe(false)
  })
})
