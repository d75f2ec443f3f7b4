export * as ReviewServer from "./ReviewServer.ts"
