/** All that the commands print. No control character of stored text passes through here. */
import * as Effect from "effect/Effect"
import { once } from "node:events"
import { splitHidden, toVisibleJson } from "../core/internal/hiddenText.ts"

/** A mistake in how the command was used or configured. */
export class Misuse {
  readonly _tag = "Misuse"
  readonly code = "misuse"
  readonly message: string

  constructor(message: string) {
    this.message = message
  }
}

/** One line, with a mark in place of each character that a terminal would obey or hide. */
export const visible = (text: string): string =>
  splitHidden(text)
    .map((piece) => (typeof piece === "string" ? piece : `<${piece.mark}>`))
    .join("")
    .replaceAll(/[\r\n\t]/g, (blank) => JSON.stringify(blank).slice(1, -1))

const clearProgress = (): void => void (process.stderr.isTTY && process.stderr.write("\r\x1b[K"))

/** It waits for a slow reader, so that memory stays constant. */
const write = (text: string): Effect.Effect<void> =>
  Effect.promise(async () => {
    clearProgress()
    if (!process.stdout.write(`${text}\n`)) await once(process.stdout, "drain")
  })

export const printLines = (lines: ReadonlyArray<string | false | undefined>): Effect.Effect<void> =>
  write(lines.flatMap((line) => (typeof line === "string" ? [visible(line)] : [])).join("\n"))

export const printJson = (value: unknown, indent?: number): Effect.Effect<void> => write(toVisibleJson(value, indent))

export const printError = (message: string): void => (clearProgress(), console.error(visible(message)))

export const table = (rows: ReadonlyArray<ReadonlyArray<string>>): ReadonlyArray<string> => {
  const cells = rows.map((row) => row.map(visible))
  const widthOf = (column: number): number =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0)
  const widths = cells[0]?.map((_, column) => widthOf(column)) ?? []
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd()
  )
}

/** On a terminal, shows what is going on, and for how long. */
export const withProgress = <A, E, R>(describe: () => string, work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> => {
  if (!process.stderr.isTTY) return work
  const startedAt = Date.now()
  const show = () => process.stderr.write(`\r\x1b[K${describe()} (${Math.round((Date.now() - startedAt) / 1000)} s)`)
  return Effect.acquireUseRelease(
    Effect.sync(() => (show(), setInterval(show, 250))),
    () => work,
    (timer) => Effect.sync(() => (clearInterval(timer), clearProgress()))
  )
}
