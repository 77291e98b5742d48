import type { OffsetQuery } from '@rxactly/core/log/index';
import { type Duration, toMillis } from '@rxactly/core/time/duration';
import { UsageError } from './failure';

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d(?::?\d\d)?)?)?$/i;
/** As milliseconds these are in the first months of 1970, and as seconds between 2001 and 2286. */
const LIKELY_SECONDS = [1e9, 1e10];
/** In the year 5138. */
const LIKELY_MICROSECONDS = 1e14;

/** Milliseconds since 1970, or ISO 8601. It guesses neither a time zone nor a unit. A day alone begins in UTC. */
export function timeOf(value: unknown, what: string): number {
  const refusal = (problem: string): UsageError => new UsageError(`${what} ${problem}.`);
  const number = typeof value === 'string' && /^\d{9,}$/.test(value) ? Number(value) : value;
  if (typeof number === 'number' || typeof number === 'bigint') {
    const unit = number >= LIKELY_MICROSECONDS ? 'a finer unit' : 'seconds';
    if (number >= LIKELY_MICROSECONDS || (number >= LIKELY_SECONDS[0] && number < LIKELY_SECONDS[1]))
      throw refusal(`is ${number}, which looks like ${unit}. Give milliseconds since 1970, or ISO 8601`);
    if (Number.isInteger(number) && number >= 0) return Number(number);
  }
  const [, day, clock, zone] = (typeof value === 'string' && ISO_TIME.exec(value.trim())) || [];
  if (!day) throw refusal('must be a time such as 2026-03-01T09:00:00Z, or whole milliseconds since 1970');
  if (clock && !zone)
    throw refusal(`is ${day}T${clock}, with no time zone. Add Z for UTC, or an offset such as +01:00`);
  const time = Date.parse(`${day}T${clock ?? '00:00'}${(zone ?? 'Z').replace(/^[+-]\d\d$/, '$&:00')}`);
  // Date.parse takes 30 February for a day in March.
  if (time >= 0 && new Date(day).toISOString().startsWith(day)) return time;
  throw refusal(`is ${String(value)}, which is no time since 1970`);
}

export function durationOf(text: string, flag: string): number {
  return toMillis(/^\d+$/.test(text) ? Number(text) : (text as Duration), flag);
}

/** `start`, `end`, a time, or a duration before now. */
export function placeOf(text: string, flag: string): Exclude<OffsetQuery, 'end'> {
  if (text === 'start' || text === 'earliest') return 'earliest';
  if (text === 'end' || text === 'latest') return 'stable';
  if (/^[\d.]+ ?[a-z]+$/.test(text)) return { time: Math.max(0, Date.now() - durationOf(text, flag)) };
  if (/^\d{4}-|^\d{9}/.test(text)) return { time: timeOf(text, flag) };
  throw new UsageError(
    `${flag} must be start, end, a time such as 2026-03-01T09:00Z, or a span before now such as 2h.`,
  );
}

/** Another program's timestamp may lie outside the range of a `Date`. */
export function isoTime(timestamp: number): string {
  return new Date(timestamp).toJSON() ?? String(timestamp);
}

/** The two largest units, such as `3h 12m`. */
export function spanText(ms: number): string {
  if (ms < 1000) return `${ms}ms`;
  const seconds = Math.floor(ms / 1000);
  const parts = { d: seconds / 86_400, h: (seconds / 3600) % 24, m: (seconds / 60) % 60, s: seconds % 60 };
  const texts = Object.entries(parts).map(([unit, count]) => `${Math.floor(count)}${unit}`);
  const first = texts.findIndex((text) => !text.startsWith('0'));
  return texts.slice(first, first + 2).join(' ');
}
