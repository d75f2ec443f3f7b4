const SHARDS = 64

/** Enough for a purge to outpace the inserts, and little enough never to stall the event loop. */
export const PURGE_LIMIT = 256

/** Strings that are each kept until an expiry. Every operation is quick however many there are. */
export class ExpiringKeys {
  // Growing one Map of a million keys would stall the event loop, so they are spread over several.
  #shards: Array<Map<string, number>> = []
  // A binary min-heap by expiry. Two flat arrays take a third of the memory of an object for each entry.
  #heapKeys: Array<string> = []
  #heapExpiries: Array<number> = []
  #latestExpiry = -Infinity

  get size(): number {
    return this.#heapKeys.length
  }

  expiryOf(key: string): number | undefined {
    return this.#shardOf(key).get(key)
  }

  keys(): Array<string> {
    return this.#shards.flatMap((shard) => [...shard.keys()])
  }

  set(key: string, expiresAt: number): void {
    this.#shardOf(key).set(key, expiresAt)
    this.#latestExpiry = Math.max(this.#latestExpiry, expiresAt)
    let hole = this.size
    for (let parent = (hole - 1) >> 1; hole > 0 && this.#expiryAt(parent) > expiresAt; parent = (hole - 1) >> 1) {
      hole = this.#moveInto(hole, parent)
    }
    this.#place(hole, key, expiresAt)
  }

  /** Drops up to `limit` expired keys, or all keys if all have expired. Gives the latest expiry that it dropped. */
  purge(now: number, limit: number): number {
    if (this.size > 0 && this.#latestExpiry <= now) return this.#clear()
    let latest = -Infinity
    for (let dropped = 0; dropped < limit && this.#expiryAt(0) <= now; dropped++) latest = this.#dropEarliest()
    return latest
  }

  #clear(): number {
    const latest = this.#latestExpiry
    this.#shards = []
    this.#heapKeys = []
    this.#heapExpiries = []
    this.#latestExpiry = -Infinity
    return latest
  }

  #dropEarliest(): number {
    const key = this.#keyAt(0)
    const expiry = this.#expiryAt(0)
    // A key that was set again has a second, later entry in the heap.
    if (this.expiryOf(key) === expiry) this.#shardOf(key).delete(key)

    const lastKey = this.#keyAt(this.size - 1)
    const lastExpiry = this.#expiryAt(this.size - 1)
    let hole = 0
    for (let child = this.#earlierChild(0); this.#expiryAt(child) < lastExpiry; child = this.#earlierChild(hole)) {
      hole = this.#moveInto(hole, child)
    }
    this.#place(hole, lastKey, lastExpiry)
    this.#heapKeys.pop()
    this.#heapExpiries.pop()
    return expiry
  }

  #shardOf(key: string): Map<string, number> {
    return (this.#shards[key.charCodeAt(key.length - 1) % SHARDS] ??= new Map())
  }

  #keyAt(index: number): string {
    return this.#heapKeys[index] ?? ""
  }

  #expiryAt(index: number): number {
    return this.#heapExpiries[index] ?? Infinity
  }

  #earlierChild(index: number): number {
    const left = 2 * index + 1
    return this.#expiryAt(left + 1) < this.#expiryAt(left) ? left + 1 : left
  }

  #moveInto(hole: number, from: number): number {
    this.#place(hole, this.#keyAt(from), this.#expiryAt(from))
    return from
  }

  #place(index: number, key: string, expiresAt: number): void {
    this.#heapKeys[index] = key
    this.#heapExpiries[index] = expiresAt
  }
}
