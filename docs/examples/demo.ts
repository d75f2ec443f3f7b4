// The review page on loopback, with a scripted agent and a worker.
import { serve } from "@hono/node-server"
import { createApprovals } from "effect-approvals/promise"
import { Hono } from "hono"
import { html } from "hono/html"
import { askForThings, policies, reviewers, tools } from "./shared/demoAgent.ts"
import { database, secret } from "./shared/story.ts"

const app = new Hono()
const port = await new Promise<number>((resolve) =>
  serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) }, (on) => resolve(on.port))
)
const origin = `http://127.0.0.1:${port}`

const approvals = await createApprovals({
  database,
  secret,
  policies,
  tools,
  reviewUrl: `${origin}/approvals`,
  signInUrl: "/",
  // For the demo only: it believes the cookie. A real one looks up a session.
  authenticate: async ({ headers }) =>
    reviewers.find(({ id }) => headers.get("cookie")?.split("; ").includes(`demo=${id}`)),
  onEvent: ({ details, event }) => console.log(`${details.action}: ${event.event}`)
})
await askForThings(approvals)

app.all("/approvals/*", (context) => approvals.handler(context.req.raw))
app.get("/as/:id", (context) => {
  context.header("set-cookie", `demo=${encodeURIComponent(context.req.param("id"))}; Path=/; SameSite=Lax; HttpOnly`)
  return context.redirect("/approvals/")
})
app.get("/", (context) =>
  context.html(html`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>Approvals demo</title><main style="font: 16px/2 system-ui; max-width: 30rem; margin: 3rem auto; padding: 1rem"><h1>Who are you?</h1>
<p>Come back to this page to switch. Only the demo lets you choose.</p>
<ul>${reviewers.map(({ id, name }) => html`<li><a href="/as/${id}">${name}</a></li>`)}</ul></main></html>`)
)

console.log(`Open ${origin} and choose a reviewer. Ctrl+C stops the demo.`)
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => approvals.close().then(() => process.exit()))
