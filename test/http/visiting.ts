import { onTestFinished } from "vitest"
import { sqlitePlace } from "../support/engines.ts"
import { openShop } from "../support/promiseShop.ts"

export const ORIGIN = "https://shop.example.org"

/** The shop, with ways to reach its page as a person, without a browser. */
export const openSite = async (options, toolOptions) => {
  const shop = await openShop({ database: sqlitePlace().path, worker: false, ...options }, toolOptions)
  onTestFinished(shop.approvals.close)
  const visit = (who, path, { headers, ...init } = {}) =>
    shop.approvals.handler(
      new Request(`${ORIGIN}/approvals${path}`, { ...init, headers: { cookie: `who=${who}`, ...headers } })
    )
  const read = async (who, path) => (await visit(who, path)).text()
  return {
    ...shop,
    visit,
    read,
    open: async (input, caller) => (await shop.ask(input, caller)).requestId,
    post: (who, path, body, headers) =>
      visit(who, `/api/requests/${path}`, {
        method: "POST",
        body: typeof body === "string" ? body : JSON.stringify(body ?? {}),
        headers: { "content-type": "application/json", ...headers }
      }),
    tokenFor: async (who, id) => /name="token" value="(\w+)"/.exec(await read(who, `/requests/${id}`))[1],
    submit: (who, path, fields, headers) =>
      visit(who, `/requests/${path}`, { method: "POST", body: new URLSearchParams(fields), headers })
  }
}

export const outcomeOf = async (response) => `${response.status} ${(await response.json()).code ?? "ok"}`
