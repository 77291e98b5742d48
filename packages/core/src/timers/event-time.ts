import { ConfigError } from '../errors';
import type { Clock } from '../time/clock';
import { type Duration, toMillis } from '../time/duration';
import type { Marks, TimeMarks } from './time-marks';

export interface EventTimeOptions {
  /** After this long with no record, and with all input read, time goes on at the pace of the clock. Off by default. */
  readonly idleTimeout?: Duration;
  /** A record dated further ahead of the clock does not move time. An hour by default. */
  readonly maxAhead?: Duration;
  /** A record dated further ahead of the step's time moves it only if the next one agrees. 180 days by default. */
  readonly maxJump?: Duration;
}

export const EVENT_TIME_OPTIONS = ['idleTimeout', 'maxAhead', 'maxJump'] as const;

export function eventTimeOptionsOf({ idleTimeout, maxAhead, maxJump }: EventTimeOptions): EventTimeOptions {
  return { idleTimeout, maxAhead, maxJump };
}

/** In milliseconds. What is turned off is `Infinity`. */
export type EventTimeRules = Readonly<Record<keyof EventTimeOptions | 'grace', number>>;

export function eventTimeRulesOf(name: string, options: EventTimeOptions & { grace?: Duration }): EventTimeRules {
  const limit = (option: keyof EventTimeOptions, otherwise: Duration): number => {
    const given = options[option] ?? otherwise;
    return given === Infinity ? given : toMillis(given, `The ${option} of "${name}"`);
  };
  const idleTimeout = limit('idleTimeout', Infinity);
  if (idleTimeout === 0) throw new ConfigError(`The idleTimeout of "${name}" must be at least one millisecond.`);
  return {
    idleTimeout,
    maxAhead: limit('maxAhead', '1h'),
    maxJump: limit('maxJump', '180d'),
    grace: toMillis(options.grace ?? 0, `The grace of "${name}"`),
  };
}

export interface EventTimeSetting {
  readonly clock: Clock;
  /** Records come through a repartition, in which one source partition may be far ahead of another. */
  readonly waitsForUpstream: boolean;
  readonly warn: (message: string) => void;
}

/** One step's event time in one task. It is state, so it commits and rolls back with the records that move it. */
export class EventTime {
  private readonly marks: Readonly<Marks>;
  private readonly startedAt: number;
  private latestPlausible = -Infinity;
  private proposed = -Infinity;
  private confirmed = -Infinity;

  constructor(
    private readonly rules: EventTimeRules,
    private readonly kept: TimeMarks,
    private readonly setting: EventTimeSetting,
  ) {
    this.marks = kept.current;
    this.startedAt = setting.clock.now();
  }

  /** -1 until it is known. */
  get now(): number {
    const { now = -1, settled = now } = this.marks;
    return Math.max(-1, this.setting.waitsForUpstream ? settled : now);
  }

  observe(timestamp: number): void {
    const { marks, rules } = this;
    if (rules.idleTimeout < Infinity) this.kept.edit().heard = this.setting.clock.now();
    if (marks.first !== undefined) this.reviewFirst(timestamp);
    if (this.isBelievable(timestamp)) this.believe(timestamp);
    else this.doubt(timestamp);
  }

  /** The wall time at which quiet alone brings event time to `time`. */
  idleUntil(time: number): number {
    const { heard = this.startedAt } = this.marks;
    return heard + this.rules.idleTimeout + Math.max(0, time - this.idleStart);
  }

  /** No record has come, and all input is read up to this wall time, which is past the idle timeout. */
  passQuietTime(readUpTo: number): void {
    const heard = readUpTo - this.rules.idleTimeout;
    const time = this.idleStart + heard - (this.marks.heard ?? this.startedAt);
    Object.assign(this.kept.edit(), { now: time, heard, settled: undefined, first: undefined, doubted: undefined });
  }

  /** Notes how far the records so far would move time, and tells whether that waits for upstream. */
  propose(): boolean {
    this.proposed = this.marks.now ?? -Infinity;
    return this.proposed > Math.max(this.now, this.confirmed);
  }

  /** Everything that was sent to the app before `propose` has come through. */
  confirm(): void {
    this.confirmed = this.proposed;
  }

  get canSettle(): boolean {
    return this.confirmed > this.now;
  }

  settle(): void {
    if (this.canSettle) this.kept.edit().settled = this.confirmed;
  }

  /** A jump that nothing has contradicted for a whole idle timeout counts. */
  private get idleStart(): number {
    const { now = -Infinity, doubted, heard = this.startedAt } = this.marks;
    const { maxAhead, grace } = this.rules;
    return doubted !== undefined && doubted <= heard + maxAhead ? Math.max(now, doubted - grace) : now;
  }

  /** The first record has nothing to be judged by. It has closed nothing either, so time can still go back. */
  private reviewFirst(timestamp: number): void {
    const { first } = this.marks;
    if (timestamp === first) return;
    this.kept.edit().first = undefined;
    if (first! - timestamp <= this.rules.maxJump) return;
    this.kept.edit().now = -Infinity;
    this.kept.edit().settled = undefined;
    this.proposed = this.confirmed = -Infinity;
  }

  private isBelievable(timestamp: number): boolean {
    const { now = -Infinity } = this.marks;
    const isJump = timestamp - this.rules.grace - now > this.rules.maxJump && now > -Infinity;
    return !isJump && this.isPlausible(timestamp);
  }

  private isPlausible(timestamp: number): boolean {
    if (timestamp > this.latestPlausible) this.latestPlausible = this.setting.clock.now() + this.rules.maxAhead;
    return timestamp <= this.latestPlausible;
  }

  private believe(timestamp: number): void {
    const { now, settled, doubted } = this.marks;
    if (doubted !== undefined) this.kept.edit().doubted = undefined;
    const time = timestamp - this.rules.grace;
    if (now !== undefined && time <= now) return;
    const marks = this.kept.edit();
    if (now === undefined) marks.first = timestamp;
    marks.settled = this.setting.waitsForUpstream ? (settled ?? now ?? -Infinity) : undefined;
    marks.now = time;
  }

  /** Two in a row agree on the earlier of their times. Equal ones may be a single record that was sent twice. */
  private doubt(timestamp: number): void {
    const { doubted = timestamp } = this.marks;
    const agreed = Math.min(doubted, timestamp);
    if (doubted !== timestamp && this.isPlausible(agreed)) {
      this.believe(agreed);
      return this.isBelievable(timestamp) ? this.believe(timestamp) : this.doubt(timestamp);
    }
    this.kept.edit().doubted = agreed;
    this.setting.warn(
      this.isPlausible(timestamp)
        ? 'a record is dated more than maxJump after those before it. It moves event time only if the next one agrees.'
        : "a record is dated more than maxAhead after this machine's clock, so it does not move event time. " +
            'In a test, give testApp a later `now`, or advance its time.',
    );
  }
}
