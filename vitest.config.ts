import { fileURLToPath } from "node:url"
import { defineConfig } from "vitest/config"

const source = (path: string): string => fileURLToPath(new URL(`./src/${path}`, import.meta.url))

export default defineConfig({
  resolve: {
    // Tests in this process use the source. Child processes use the built package, as users do.
    alias: [
      { find: /^effect-approvals$/, replacement: source("index.ts") },
      { find: /^effect-approvals\/(sqlite|postgres)$/, replacement: source("database/$1/index.ts") },
      { find: /^effect-approvals\/(ai|http|mcp|promise|testing)$/, replacement: source("$1/index.ts") }
    ]
  },
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/globalSetup.ts"],
    // Loading Effect anew for each file would take longer than most files' tests.
    isolate: false,
    testTimeout: 60_000
  }
})
