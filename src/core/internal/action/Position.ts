/** Where one value of an action's input stands: in the schema, and in the JSON that was written. */
import * as Predicate from "effect/Predicate"
import * as SchemaAST from "effect/SchemaAST"

type Key = string | number

interface Description {
  /** Every schema that may describe the value. Under a union there are several. */
  readonly schemas: ReadonlyArray<SchemaAST.AST>
  /** Whether it, or something around it, has an encoding that may leave it out. */
  readonly mayBeOmitted: boolean
}

// A generic recursive schema makes a new, alike node at every level, and so may have no end.
const MAX_UNFOLDED = 200

/** A declaration, such as a class or an `Option`, holds its parameters at a depth that only it knows. */
const alternativesOf = (ast: SchemaAST.AST): ReadonlyArray<SchemaAST.AST> => {
  if (SchemaAST.isSuspend(ast)) return [ast.thunk()]
  if (SchemaAST.isUnion(ast)) return ast.types
  return SchemaAST.isDeclaration(ast) ? ast.typeParameters : []
}

const mayOmit = ({ encoding }: SchemaAST.AST): boolean => encoding?.some(({ to }) => SchemaAST.isOptional(to)) === true

const describe = (roots: ReadonlyArray<SchemaAST.AST>, isInsideOmitted: boolean): Description => {
  const found = new Set(roots)
  let unfolded = 0
  for (const ast of found) {
    if (SchemaAST.isSuspend(ast) && ++unfolded > MAX_UNFOLDED) continue
    for (const next of alternativesOf(ast)) found.add(next)
  }
  const schemas = [...found]
  return { schemas, mayBeOmitted: isInsideOmitted || schemas.some(mayOmit) }
}

/** Whether an object has this struct's required keys and tags. */
const fits = (value: object, struct: SchemaAST.Objects): boolean =>
  struct.propertySignatures.every(
    ({ name, type }) =>
      SchemaAST.isOptional(type) ||
      (SchemaAST.isLiteral(type) ? Reflect.get(value, name) === type.literal : name in value)
  )

const schemasInside = (ast: SchemaAST.AST, owner: object, key: Key): ReadonlyArray<SchemaAST.AST> => {
  if (SchemaAST.isDeclaration(ast)) return [ast]
  if (SchemaAST.isArrays(ast)) {
    const element = ast.elements[Number(key)]
    return element === undefined ? ast.rest : [element]
  }
  if (!SchemaAST.isObjects(ast) || !fits(owner, ast)) return []
  const named = ast.propertySignatures.filter(({ name }) => String(name) === key)
  return [...named, ...ast.indexSignatures].map(({ type }) => type)
}

const isTag = (value: unknown, ast: SchemaAST.AST): boolean =>
  (SchemaAST.isLiteral(ast) && ast.literal === value) ||
  (SchemaAST.isEnum(ast) && ast.enums.some(([, member]) => member === value))

const hasOwnEncoding = (ast: SchemaAST.AST): boolean =>
  ast.encoding !== undefined && !(SchemaAST.isDeclaration(ast) && ast.typeParameters.length > 0)

export class Position {
  /** `undefined` where the JSON has another shape, or lacks the value. */
  readonly #json: unknown
  // The schema is consulted only where the copy differs, which is rare.
  readonly #describe: () => Description
  #known: Description | undefined

  private constructor(json: unknown, find: () => Description) {
    this.#json = json
    this.#describe = find
  }

  static root(ast: SchemaAST.AST, json: unknown): Position {
    return new Position(json, () => describe([ast], false))
  }

  get #description(): Description {
    return (this.#known ??= this.#describe())
  }

  /** The position of a property or an item of `owner`, which is the value here. */
  at(owner: object, key: Key): Position {
    const json = this.#json
    const isWritten = Predicate.isObjectOrArray(json) && Object.hasOwn(json, key)
    return new Position(isWritten ? Reflect.get(json, key) : undefined, () => {
      const { mayBeOmitted, schemas } = this.#description
      return describe(
        schemas.flatMap((ast) => schemasInside(ast, owner, key)),
        mayBeOmitted
      )
    })
  }

  /**
   * Whether a change to the value here can be its schema's way of writing it, such as rounding.
   * A value that was not written has been replaced by a default, and a tag that changes selects something else.
   */
  mayAdjust(value: unknown): boolean {
    const { mayBeOmitted, schemas } = this.#description
    const isWritten = this.#json !== undefined || (!mayBeOmitted && schemas.some(hasOwnEncoding))
    return isWritten && !schemas.some((ast) => isTag(value, ast))
  }

  /** Whether a key of the object here is outside the schema, whichever member of a union the object is. */
  isExtra(owner: object, key: string): boolean {
    const structs = this.#description.schemas.filter((ast) => SchemaAST.isObjects(ast) && fits(owner, ast))
    return structs.length > 0 && structs.every((struct) => schemasInside(struct, owner, key).length === 0)
  }
}
