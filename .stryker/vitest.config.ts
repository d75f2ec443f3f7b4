import { defineConfig } from "vitest/config"
import usual from "../vitest.config.ts"

// Mutants exist only in this process's source, so child processes are left out. So is PostgreSQL, for speed.
export default defineConfig({
  resolve: usual.resolve,
  test: {
    include: ["test/{token,keys,nonce,quorum,request,consent,capability,ai,guarantees}/*.test.ts"],
    exclude: ["**/processes.test.ts", "**/limits.test.ts", "**/aiSdk.test.ts"],
    isolate: false
  }
})
