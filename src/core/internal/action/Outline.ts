/** Where a schema could lose part of a value: by offering a choice of members, or by leaving a property out of its JSON. */
import * as SchemaAST from "effect/SchemaAST"

export interface Outline {
  /**
   * Whether a key that is missing beside the `kept` ones may be the schema's own, and not just an extra.
   * An object that has no place in the JSON may have lost any of its keys.
   */
  readonly mayDeclare: (missing: string, kept: ReadonlyArray<string>, hasPlace: boolean) => boolean
  /** Whether a value may select a union's member. */
  readonly isTag: (value: unknown) => boolean
}

const childrenOf = (ast: SchemaAST.AST): ReadonlyArray<SchemaAST.AST> => {
  if (SchemaAST.isSuspend(ast)) return [ast.thunk()]
  if (SchemaAST.isUnion(ast)) return ast.types
  if (SchemaAST.isArrays(ast)) return [...ast.elements, ...ast.rest]
  if (SchemaAST.isDeclaration(ast)) return ast.typeParameters
  return SchemaAST.isObjects(ast) ? [...ast.propertySignatures, ...ast.indexSignatures].map(({ type }) => type) : []
}

// A generic recursive schema makes a new, alike node at every level, and so has no end.
const MAX_UNFOLDED = 200

const nodesOf = (root: SchemaAST.AST): ReadonlyArray<SchemaAST.AST> => {
  const nodes = new Set([root])
  let unfolded = 0
  for (const node of nodes) {
    if (SchemaAST.isSuspend(node) && ++unfolded > MAX_UNFOLDED) continue
    for (const child of childrenOf(node)) nodes.add(child)
  }
  return [...nodes]
}

const tagOf = (member: SchemaAST.AST, key: PropertyKey): string | undefined => {
  if (!SchemaAST.isObjects(member) || member.encoding !== undefined) return undefined
  const type = member.propertySignatures.find(({ name }) => name === key)?.type
  const isWritten = type !== undefined && type.encoding === undefined && !SchemaAST.isOptional(type)
  return isWritten && SchemaAST.isLiteral(type) && typeof type.literal === "string" ? type.literal : undefined
}

/** Whether a union has several members, and no tag in the JSON that tells them apart. */
const hasRivals = (ast: SchemaAST.AST): boolean => {
  if (!SchemaAST.isUnion(ast)) return false
  const members = ast.types.filter((type) => !SchemaAST.isNull(type) && !SchemaAST.isUndefined(type))
  const tellsApart = ({ name }: SchemaAST.PropertySignature): boolean =>
    new Set(members.flatMap((member) => tagOf(member, name) ?? [])).size === members.length
  return members.length > 1 && members.find(SchemaAST.isObjects)?.propertySignatures.some(tellsApart) !== true
}

const declares = (struct: SchemaAST.Objects, key: string): boolean =>
  struct.indexSignatures.length > 0 || struct.propertySignatures.some(({ name }) => name === key)

const mayOmit = (struct: SchemaAST.Objects, key: string): boolean =>
  struct.propertySignatures.some(
    ({ name, type }) => name === key && SchemaAST.isOptional(type) && type.encoding !== undefined
  )

export const outlineOf = (root: SchemaAST.AST): Outline => {
  const nodes = nodesOf(root)
  const structs = nodes.filter(SchemaAST.isObjects)
  // Everything found inside each such union, at any depth.
  const choices = nodes.filter(hasRivals).map(nodesOf)
  const rivalGroups = choices.map((choice) => choice.filter(SchemaAST.isObjects))
  const tags = new Set<unknown>(
    choices.flatMap((choice) => choice.filter(SchemaAST.isLiteral).map((tag) => tag.literal))
  )

  return {
    isTag: (value) => tags.has(value),
    mayDeclare: (missing, kept, hasPlace) => {
      const fits = (struct: SchemaAST.Objects): boolean => kept.every((key) => declares(struct, key))
      const rivalKeeps = (rivals: ReadonlyArray<SchemaAST.Objects>): boolean =>
        rivals.some((struct) => declares(struct, missing)) &&
        rivals.some((struct) => !declares(struct, missing) && fits(struct))
      const mayLose = hasPlace ? mayOmit : declares
      return rivalGroups.some(rivalKeeps) || structs.some((struct) => mayLose(struct, missing) && fits(struct))
    }
  }
}
