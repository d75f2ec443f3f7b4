import { Schema } from "effect"
import { ApprovalError, CapabilityError, ConsentError } from "effect-approvals"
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
    const compilerOptions = { noEmit: true, declaration: false, noUnusedLocals: false, rootDir: "." }
    writeFileSync(
      join(folder, "tsconfig.json"),
      JSON.stringify({ extends: "../tsconfig.json", compilerOptions, files: blocks.map(([name]) => name), include: [] })
    )
    expect(blocks.length).toBeGreaterThan(40)
    expect(await typeErrors(folder)).toBe("")
  })

  it("open with an example that runs", async () => {
    const cwd = scratchFolder()
    writeFileSync(join(cwd, "example.ts"), codeBlocks(read("README.md"))[0])
    expect((await run(process.execPath, ["example.ts"], { cwd })).stdout).toMatch(/^.*refunded 5000\n.*already used\n$/)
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

it.each(globSync("docs/examples/*.ts"))("%s runs, and checks its own outcome", async (example) => {
  const { stdout } = await run(process.execPath, [example])
  expect(stdout.trim().split("\n").length).toBeGreaterThan(3)
  expect(stdout).not.toMatch(/hmac-sha256:|ed25519:|Bearer|\b[0-9a-f]{32}\b/)
})

it("each operation has exactly its declared errors and requirements", async () => {
  expect(await typeErrors("test/types")).toBe("")
})

it("the main entry point loads no database driver", async () => {
  const script = `
    import { registerHooks } from "node:module"
    const loaded = []
    registerHooks({ resolve: (name, context, next) => (loaded.push(name), next(name, context)) })
    await import("effect-approvals")
    console.log(loaded.includes("effect/Schema"), loaded.filter((name) => /^(@effect.sql|node:sqlite)/.test(name)).length)`
  expect((await run(process.execPath, ["--input-type=module", "--eval", script], { env: {} })).stdout).toBe("true 0\n")
})
