export * as PostgresDatabase from "./PostgresDatabase.ts"
