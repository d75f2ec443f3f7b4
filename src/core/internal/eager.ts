/**
 * Our own stores and key providers have a lazy public function, and behind it an eager one that acts as soon as it is
 * called. Verifiers use the latter, which keeps a check in memory to one synchronous call.
 */
export interface EagerTwins<Lazy extends object, Eager> {
  /** Gives `lazy` back. */
  readonly pair: (lazy: Lazy, eager: Eager) => Lazy
  /** There is none for an application's own function, or for ours once it has been wrapped. */
  readonly eagerOf: (lazy: Lazy) => Eager | undefined
}

export const makeEagerTwins = <Lazy extends object, Eager>(): EagerTwins<Lazy, Eager> => {
  const twins = new WeakMap<Lazy, Eager>()
  return { pair: (lazy, eager) => (twins.set(lazy, eager), lazy), eagerOf: (lazy) => twins.get(lazy) }
}
