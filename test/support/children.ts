// Starts `worker.ts` in real child processes.
import { execFile, spawn } from "node:child_process"
import { once } from "node:events"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { onTestFinished } from "vitest"

const script = fileURLToPath(new URL("./worker.ts", import.meta.url))

/** Resolves once the child has loaded. It starts its job at `go`, so that several can start together. */
export const startWorker = async (job, options) => {
  const child = spawn(process.execPath, ["--no-warnings", script, job], { stdio: ["pipe", "pipe", "inherit"] })
  onTestFinished(() => void child.kill("SIGKILL"))
  const lines = createInterface({ input: child.stdout })
  const closed = once(child, "close")
  await once(lines, "line")

  const reports = []
  lines.on("line", (line) => reports.push(JSON.parse(line)))
  return {
    reports,
    go: () => child.stdin.end(JSON.stringify(options)),
    kill: () => child.kill("SIGKILL"),
    reported: async (count) => {
      while (reports.length < count) await once(lines, "line")
    },
    finished: closed.then(([status, signal]) => {
      if (status !== 0 && signal === null) throw new Error(`The worker exited with status ${status}.`)
      return reports
    })
  }
}

/** Runs `[job, options]` pairs at the same moment, and gives each worker's reports. */
export const race = async (jobs) => {
  const workers = await Promise.all(jobs.map(([job, options]) => startWorker(job, options)))
  for (const worker of workers) worker.go()
  return Promise.all(workers.map((worker) => worker.finished))
}

export const run = promisify(execFile)

/** Runs a script that prints one JSON value, and gives that value. */
export const runScript = async (url, flags = [], args = []) =>
  JSON.parse(
    (await run(process.execPath, ["--no-warnings", ...flags, fileURLToPath(url), ...args], { timeout: 150_000 })).stdout
  )
