import { defineConfig } from "vitest/config"

// The rules are pure, so their own tests judge them, with no database.
export default defineConfig({ test: { include: ["test/request/rules/*.test.ts"], isolate: false } })
