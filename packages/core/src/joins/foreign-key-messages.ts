// These cross internal topics, so a field may be added but never changed.

/**
 * While a left row refers to one right key, all news of it goes through that key's partition, in order. When it turns
 * to another, the old partition's news may still be under way. So messages have versions, and the last step drops what
 * is older than what it has seen.
 */
interface Versioned {
  /** Rises with each change of any left row of a partition. */
  readonly version: number;
  /**
   * Each turn is named twice: by the last message on the old way, and by the first on the new. Once all turns of a
   * deleted row are paired, nothing more of it can come.
   */
  readonly turns: readonly number[];
}

/** From a left row to the partition of the right key that it refers to. */
export interface Reference extends Versioned {
  readonly leftKey: Buffer;
  /** `null` ends the reference. */
  readonly row: unknown;
  /** The row has turned to another right key, which answers for it. */
  readonly hasMoved?: true;
  /** The row is new, or refers to what it did before. With no partner, it then needs no tombstone. */
  readonly isQuiet?: true;
}

/** From the right key's partition to the joined table. */
export interface Answer extends Versioned, Pick<Reference, 'hasMoved' | 'isQuiet'> {
  readonly left: unknown;
  readonly right: unknown;
}
