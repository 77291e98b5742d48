import { ConfigError } from '../errors';

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Milliseconds, or a number and a unit such as `'5m'`. */
export type Duration = number | `${number}${keyof typeof UNIT_MS}`;

export function toMillis(duration: Duration, option: string): number {
  const parts = typeof duration === 'string' ? /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(duration) : null;
  const ms = parts ? Number(parts[1]) * UNIT_MS[parts[2] as keyof typeof UNIT_MS] : duration;
  if (typeof ms !== 'number' || !(ms >= 0 && ms <= Number.MAX_SAFE_INTEGER)) {
    throw new ConfigError(
      `${option} must be milliseconds or a duration such as '500ms', '10s', '5m', '2h' or '7d', ` +
        `but is ${typeof duration === 'string' ? `'${duration}'` : String(duration)}.`,
    );
  }
  return Math.round(ms);
}
