export * as SqliteDatabase from "./SqliteDatabase.ts"
