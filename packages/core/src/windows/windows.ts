import { ConfigError } from '../errors';
import { checkOptionNames } from '../options';
import { type Duration, toMillis } from '../time/duration';

export interface Bounds {
  readonly start: number;
  readonly end: number;
}

/** Windows whose bounds follow from a timestamp alone. Each includes its start, and not its end. */
export interface FixedWindows {
  readonly kind: 'fixed';
  /** Stored with the state, so the wording must never change. */
  readonly shape: string;
  /** The windows that hold this time, in order of start. */
  holding(timestamp: number): readonly Bounds[];
}

export interface SlidingWindows {
  readonly kind: 'sliding';
  readonly shape: string;
  readonly size: number;
}

export interface SessionWindows {
  readonly kind: 'session';
  readonly shape: string;
  readonly gap: number;
}

export type Windows = FixedWindows | SlidingWindows | SessionWindows;

const MOST_HOPS = 10_000;

/** Windows of one size, back to back, counted from the start of 1970 in UTC. */
export function tumbling(size: Duration): FixedWindows {
  const ms = positive(size, 'The size of tumbling()');
  return everyHop(ms, ms);
}

/**
 * Windows of one size that overlap: one starts at each multiple of `every`.
 *
 * @example hopping('1h', { every: '5m' })
 */
export function hopping(size: Duration, options: { readonly every: Duration }): FixedWindows {
  checkOptionNames('hopping()', options, ['every']);
  const ms = positive(size, 'The size of hopping()');
  const every = positive(options.every, 'The every of hopping()');
  if (every > ms) throw new ConfigError('The every of hopping() exceeds its size, so records would fall in no window.');
  if (ms / every <= MOST_HOPS) return everyHop(ms, every);
  throw new ConfigError(`hopping() would put each record in over ${MOST_HOPS} windows. Raise every, or use sliding().`);
}

/** A window for each different set of a key's records that lie within `size` of each other. Both ends are included. */
export function sliding(size: Duration): SlidingWindows {
  const ms = positive(size, 'The size of sliding()');
  return { kind: 'sliding', shape: `sliding(${ms})`, size: ms };
}

/** A key's records that follow each other by at most `gap`. A session runs from its first record to its last. */
export function session(gap: Duration): SessionWindows {
  const ms = toMillis(gap, 'The gap of session()');
  return { kind: 'session', shape: `session(${ms})`, gap: ms };
}

function everyHop(size: number, every: number): FixedWindows {
  return {
    kind: 'fixed',
    shape: size === every ? `tumbling(${size})` : `hopping(${size}, { every: ${every} })`,
    holding: reusing((timestamp) => {
      const windows: Bounds[] = [];
      const last = timestamp - (timestamp % every);
      for (let start = last; start >= 0 && start + size > timestamp; start -= every) {
        windows.push({ start, end: start + size });
      }
      return { windows: windows.reverse(), from: timestamp, to: Math.min(last + every, windows[0].end) };
    }),
  };
}

/** Gives the same windows again for as long as times lie `from` one `to` another, as most do. */
export function reusing(
  find: (timestamp: number) => { windows: Bounds[]; from: number; to: number },
): FixedWindows['holding'] {
  let last: ReturnType<typeof find> = { windows: [], from: 0, to: 0 };
  return (timestamp) => (timestamp >= last.from && timestamp < last.to ? last : (last = find(timestamp))).windows;
}

function positive(duration: Duration, option: string): number {
  const ms = toMillis(duration, option);
  if (ms === 0) throw new ConfigError(`${option} must be at least one millisecond.`);
  return ms;
}
