/**
 * The command line loads the application's own configuration, which may create a database or start a worker as it is
 * imported. So it says what it is doing in the environment, which every copy of this library in the process can see.
 */
export const OPERATOR_VARIABLE = "EFFECT_APPROVALS_COMMAND"

export const isOperating = (): boolean => Boolean(process.env[OPERATOR_VARIABLE])

/** Under the command line, only `migrate` may change the tables, and only `migrate --create` may make them. */
export const underOperator = <A extends { readonly create: boolean; readonly migrate: boolean }>(settings: A): A => {
  const command = process.env[OPERATOR_VARIABLE]
  return command
    ? { ...settings, create: command === "create", migrate: command === "migrate" || command === "create" }
    : settings
}
