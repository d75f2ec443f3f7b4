/** Where a schema offers a choice, so that JSON could bring a value back as the wrong member. */
import * as SchemaAST from "effect/SchemaAST"

/** Everything found inside one union of several members, at any depth. */
export interface Choice {
  readonly structs: Array<SchemaAST.Objects>
  readonly literals: Set<unknown>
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

const hasRivals = (ast: SchemaAST.AST): boolean =>
  SchemaAST.isUnion(ast) &&
  ast.types.filter((type) => !SchemaAST.isNull(type) && !SchemaAST.isUndefined(type)).length > 1

export const choicesOf = (root: SchemaAST.AST): ReadonlyArray<Choice> =>
  nodesOf(root)
    .filter(hasRivals)
    .map(nodesOf)
    .map((nodes) => ({
      structs: nodes.filter(SchemaAST.isObjects),
      literals: new Set(nodes.filter(SchemaAST.isLiteral).map(({ literal }) => literal))
    }))

const declares = (struct: SchemaAST.Objects, key: string): boolean =>
  struct.indexSignatures.length > 0 || struct.propertySignatures.some(({ name }) => name === key)

/** Whether an object that kept these keys may be a union's member, and another member would have kept `dropped`. */
export const rivalKeeps = (choices: ReadonlyArray<Choice>, kept: ReadonlyArray<string>, dropped: string): boolean =>
  choices.some(
    ({ structs }) =>
      structs.some((struct) => declares(struct, dropped)) &&
      structs.some((struct) => !declares(struct, dropped) && kept.every((key) => declares(struct, key)))
  )
