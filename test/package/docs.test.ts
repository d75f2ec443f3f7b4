import { Schema } from "effect"
import { ApprovalError, CapabilityError, ConsentError } from "effect-approvals"
import { spawn } from "node:child_process"
import { existsSync, globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { run } from "../support/children.ts"

const read = (path) => readFileSync(path, "utf8")
const pages = ["README.md", ...globSync("docs/*.md")]
const codeBlocks = (text) =>
  Array.from(text.replaceAll(/^ *\* ?/gm, "").matchAll(/^```ts\n(.*?)^```$/gms), ([, code]) => code)

// Inside the project, so that "effect-approvals" resolves to the built package.
const scratchFolder = () => {
  const folder = mkdtempSync(".scratch-")
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return folder
}

const typeErrors = (project) =>
  run("node_modules/.bin/tsc", ["--project", project]).then(
    () => "",
    (error) => error.stdout || error.message
  )

describe("the docs", () => {
  it("have code blocks that type-check, as does the JSDoc", async () => {
    const folder = scratchFolder()
    const blocks = [...pages, ...globSync("src/**/*.ts")].flatMap((path) =>
      codeBlocks(read(path)).map((code, index) => [`${path.replaceAll(/\W/g, "_")}_${index}.ts`, code])
    )
    for (const [name, code] of blocks) writeFileSync(join(folder, name), code)
    writeFileSync(join(folder, "approvals.config.ts"), codeBlocks(read("docs/tutorial.md"))[0])
    const compilerOptions = { noEmit: true, declaration: false, noUnusedLocals: false, rootDir: "." }
    writeFileSync(
      join(folder, "tsconfig.json"),
      JSON.stringify({ extends: "../tsconfig.json", compilerOptions, files: blocks.map(([name]) => name), include: [] })
    )
    expect(blocks.length).toBeGreaterThan(40)
    expect(await typeErrors(folder)).toBe("")
  })

  it.each([0, 1])("open with program %i, which runs as pasted, and refunds once", async (index) => {
    const [cwd, env] = [scratchFolder(), { APPROVALS_SECRET: "07".repeat(32) }]
    writeFileSync(join(cwd, "example.ts"), codeBlocks(read("README.md"))[index])
    const output = async () => (await run(process.execPath, ["example.ts"], { cwd, env })).stdout
    expect([await output(), await output()]).toEqual(["pending\nrefunded 5000\nsucceeded\n", "already_executed\n"])
  })

  it("link only to pages and headings that exist", () => {
    const headings = (path) =>
      Array.from(read(path).matchAll(/^#+ (.*)$/gm), ([, title]) =>
        title
          .toLowerCase()
          .replaceAll(/[^\w ]/g, "")
          .replaceAll(" ", "-")
      )
    const broken = pages.flatMap((page) =>
      Array.from(read(page).matchAll(/\]\((?!https:)([^)#]+)(?:#([^)]+))?\)/g))
        .filter(([, file, anchor]) => {
          const target = join(dirname(page), file)
          return !existsSync(target) || (anchor !== undefined && !headings(target).includes(anchor))
        })
        .map(([link]) => `${page} ${link}`)
    )
    expect(broken).toEqual([])
  })

  it("have no placeholder left", () => {
    expect(pages.filter((page) => /@@|TODO/.test(read(page)))).toEqual([])
  })

  it("explain every error code and reason", () => {
    const literals = (schema) =>
      schema?.literals ??
      schema?.members?.flatMap((member) => literals(member.fields._tag)) ??
      schema?.ast.literal ??
      []
    const words = Object.values({ ...ApprovalError, ...CapabilityError, ...ConsentError })
      .filter((value) => Schema.isSchema(value) && value.fields?.code !== undefined)
      .flatMap(({ fields }) => [literals(fields.code), literals(fields.reason)].flat())
    expect(words.length).toBeGreaterThan(100)
    expect(words.filter((word) => !read("docs/errors.md").includes(`\`${word}\``))).toEqual([])
  })
})

it("the demo serves an inbox to the reviewer that one chooses", async () => {
  const demo = spawn(process.execPath, ["docs/examples/demo.ts"], {
    env: { PORT: "0" },
    stdio: ["ignore", "pipe", "ignore"]
  })
  onTestFinished(() => void demo.kill())
  let printed = ""
  demo.stdout.on("data", (data) => (printed += data))
  await expect.poll(() => printed, { timeout: 30_000 }).toContain("http://127.0.0.1:")
  const inbox = await fetch(`${/http:\S+/.exec(printed)[0]}/approvals/`, { headers: { cookie: "demo=lead" } })
  expect(await inbox.text()).toMatch(/Waiting for you.*send_email.*refund/s)
})

it.each(globSync("docs/examples/*.ts").filter((path) => !path.endsWith("demo.ts")))(
  "%s runs, and checks its own outcome",
  async (example) => {
    const { stdout } = await run(process.execPath, [example])
    expect(stdout.trim().split("\n").length).toBeGreaterThan(3)
    expect(stdout).not.toMatch(/hmac-sha256:|ed25519:|Bearer|\b[0-9a-f]{32}\b/)
  }
)

it("each operation has exactly its declared errors and requirements", async () => {
  expect(await typeErrors("test/types")).toBe("")
})

it("the main entry point loads no database driver, HTTP server or framework", async () => {
  const script = `
    import { registerHooks } from "node:module"
    const loaded = []
    registerHooks({ resolve: (name, context, next) => (loaded.push(name), next(name, context)) })
    await import("effect-approvals")
    console.log(loaded.includes("effect/Schema"), loaded.filter((name) => /^(@effect.sql|node:sqlite|node:http|hono|commander|effect.(http|ai))/.test(name)).length)`
  expect((await run(process.execPath, ["--input-type=module", "--eval", script], { env: {} })).stdout).toBe("true 0\n")
})
