import type { CommittedOffset } from '../log';

/**
 * A sink's offset in the group says so in its metadata. While it is `behind` the database's, no other step may go on
 * from it. A sink that was released in good order leaves it `at` the database's.
 */
export interface SinkMark {
  readonly standing: 'behind' | 'at';
  readonly sink: string;
}

const MARK = / (behind|at) ([\w-]+)$/;

export function markOf({ metadata }: CommittedOffset): SinkMark | undefined {
  const [, standing, sink] = MARK.exec(metadata) ?? [];
  return sink ? { standing: standing as SinkMark['standing'], sink } : undefined;
}

export function withMark(offset: CommittedOffset, mark: SinkMark | undefined): CommittedOffset {
  const suffix = mark ? ` ${mark.standing} ${mark.sink}` : '';
  return { ...offset, metadata: offset.metadata.replace(MARK, '') + suffix };
}
