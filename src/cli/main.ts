#!/usr/bin/env node
/** The commands and their options. Effect is loaded only once one of them has work to do, so `--help` is quick. */
import { Command, CommanderError, Option } from "commander"
import { randomBytes } from "node:crypto"
import { EXIT } from "./exitCodes.ts"
import type { Flags, Name } from "./run.ts"

// With a closed pipe or a full disk, the work was not finished.
process.stdout.on("error", () => process.exit(EXIT.refused))

const program = new Command("effect-approvals")
  .description("Looks into and repairs approval requests. It never runs an action, and never votes.")
  .exitOverride()
  .showHelpAfterError("Add --help for the usage.")
  .configureHelp({ showGlobalOptions: true })
  .option("-c, --config <file>", "your configuration module (default: approvals.config.ts, .js or .mjs)")
  .option("--json", "print JSON instead of a table")
  .addHelpText(
    "after",
    `
The configuration module's default export is the options of createApprovals, the object that it gives, or an Effect
Layer that provides Approvals.layer with its database. keygen and verify need none.

Exit codes: ${EXIT.ok} success, ${EXIT.refused} refused or invalid, ${EXIT.misused} wrong usage or configuration, ${EXIT.unavailable} database unavailable.`
  )

const command = (name: Name, usage: string, description: string): Command =>
  program
    .command(`${name} ${usage}`.trim())
    .description(description)
    .action(async function (this: Command) {
      const { run } = await import("./run.ts")
      process.exitCode = await run(name, this.args[0] ?? "", this.optsWithGlobals<Flags>())
    })

const by = (isNeeded: boolean): Option =>
  new Option("--by <person>", "your own user id, for the record").makeOptionMandatory(isNeeded)
const tenant = (meaning: string): Option => new Option("--tenant <tenant>", meaning)

program
  .command("keygen")
  .description("make a secret, to keep in your secret store")
  .action(() => {
    const secret = randomBytes(32).toString("hex")
    console.log(program.opts().json ? JSON.stringify({ secret }) : secret)
  })

command("keys", "", "print the public keys that verify evidence, as a JSON Web Key Set")

command("list", "", "list requests, oldest first")
  .option(
    "--state <state>",
    "pending, scheduled, approved, denied, cancelled, expired, executing, unknown, succeeded or failed"
  )
  .option("--class <class>", "only this action class")
  .addOption(tenant("only this tenant"))
  .option("--limit <count>", "1 to 1,000", "50")
  .option("--cursor <cursor>", "from the previous page")

command("show", "<id>", "show one request as the page would, with secret values hidden")
command("stuck", "", "list unknown outcomes, blocked requests and undelivered events, each with the next step")
command("cancel", "<id>", "end a request that has not started").addOption(by(false))

command("resolve", "<id>", "record what became of an action whose outcome is unknown")
  .addOption(
    new Option("--outcome <outcome>", "what the other system says")
      .choices(["succeeded", "failed"])
      .makeOptionMandatory()
  )
  .addOption(by(true))

command("revoke", "<person>", "void a person's approvals of open requests, and refuse new ones")
  .addOption(by(true))
  .addOption(tenant("only in this tenant (default: in all)"))

command("reinstate", "<person>", "let a revoked person approve again")
  .addOption(by(true))
  .addOption(tenant("only in this tenant (default: in all)"))

command("erase", "<id>", "delete a finished request's input, result, names and reasons, for good").addOption(by(false))
command("prune", "", "delete finished requests that are past their expiry and keepFor, with their evidence, for good")

command("export", "[id]", "print the evidence for one request, or for a period as JSON Lines")
  .option("--from <date>", "opened at or after this, such as 2027-01-01 (UTC) or 2027-01-01T09:00+01:00")
  .option("--to <date>", "opened before this")
  .addOption(tenant("only this tenant"))
  .option("--include-input", "include the input even if it holds secret values")
  .addOption(new Option("--omit-input", "leave the input out").conflicts("includeInput"))

command("verify", "<file>", "check a file of evidence, and say what it proves").requiredOption(
  "--keys <file>",
  "the public keys"
)
command("migrate", "", "upgrade the database's tables to this release").option(
  "--create",
  "create the database if it is missing"
)
command("check", "", "run the database's full integrity check, and read every request")

await program.parseAsync().catch((error: unknown) => {
  if (!(error instanceof CommanderError)) throw error
  process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.misused
})

// The configuration module may have left a pool or a timer of the application's open.
process.stdout.write("", () => process.exit())
