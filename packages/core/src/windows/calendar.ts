import { ConfigError } from '../errors';
import { checkOptionNames } from '../options';
import { type FixedWindows, reusing } from './windows';

const DAY_MS = 86_400_000;
const MOST_REMEMBERED = 4096;

/** Numbers the periods of the calendar in UTC. */
interface Unit {
  periodOf(time: number): number;
  startOf(period: number): number;
}

const days = (count: number, firstDay: number): Unit => ({
  periodOf: (time) => Math.floor((time / DAY_MS - firstDay) / count),
  startOf: (period) => (period * count + firstDay) * DAY_MS,
});

const months = (count: number): Unit => ({
  periodOf(time) {
    const date = new Date(time);
    return Math.floor((date.getUTCFullYear() * 12 + date.getUTCMonth()) / count);
  },
  startOf: (period) => Date.UTC(Math.floor((period * count) / 12), (period * count) % 12),
});

// 1970 began on a Thursday.
const UNITS = { day: days(1, 0), week: days(7, 4), month: months(1), quarter: months(3), year: months(12) };

/**
 * The days, weeks, months, quarters or years of a time zone. A day has 23 or 25 hours when the clocks change, and a
 * week begins on Monday.
 *
 * @example calendar('day', { timeZone: 'Europe/Berlin' })
 */
export function calendar(name: keyof typeof UNITS, options: { readonly timeZone: string }): FixedWindows {
  if (!Object.hasOwn(UNITS, name))
    throw new ConfigError(`The unit of calendar() must be one of ${Object.keys(UNITS).join(', ')}.`);
  checkOptionNames('calendar()', options, ['timeZone']);
  const unit = UNITS[name];
  const dateAt = localDates(options.timeZone);
  const starts = new Map<number, number>();
  const startOf = (period: number): number => {
    if (starts.size === MOST_REMEMBERED) starts.clear();
    if (!starts.has(period)) starts.set(period, firstMomentOf(unit.startOf(period), dateAt));
    return starts.get(period)!;
  };
  return {
    kind: 'fixed',
    shape: `calendar('${name}', { timeZone: '${options.timeZone}' })`,
    holding: reusing((timestamp) => {
      let period = unit.periodOf(timestamp);
      while (timestamp < startOf(period)) period--;
      while (timestamp >= startOf(period + 1)) period++;
      const [start, end] = [startOf(period), startOf(period + 1)];
      return { windows: [{ start, end }], from: start, to: end };
    }),
  };
}

/** A search, because midnight may not exist or may come twice, and a whole day may be left out. */
function firstMomentOf(date: number, dateAt: (time: number) => number): number {
  let [before, after] = [date - DAY_MS, date + DAY_MS];
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (dateAt(middle) < date) before = middle;
    else after = middle;
  }
  return after;
}

/** Gives the date in that zone, as the time at which that date begins in UTC. */
function localDates(timeZone: string): (time: number) => number {
  let format: Intl.DateTimeFormat;
  try {
    // Without one, Intl would take this machine's zone, which another instance may not share.
    format = new Intl.DateTimeFormat('en-US', { timeZone: timeZone ?? '' });
  } catch (cause) {
    const problem = `calendar() needs a timeZone such as 'Europe/Berlin' or 'UTC', but got ${JSON.stringify(timeZone)}.`;
    throw new ConfigError(problem, { cause });
  }
  return (time) => {
    const parts = Object.fromEntries(format.formatToParts(time).map(({ type, value }) => [type, Number(value)]));
    return Date.UTC(parts.year, parts.month - 1, parts.day);
  };
}
