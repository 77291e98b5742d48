import { Observable } from 'rxjs';
import { ConfigError } from '../errors';
import { defineOperator } from '../operators/define-operator';
import { type Held, hold, release } from '../operators/held';
import type { Handle } from '../operators/on-each';
import type { NamedOptions } from '../operators/state-options';
import { checkOptionNames } from '../options';
import { flowOf, type StreamRecord } from '../records/stream-record';
import { store } from '../state/store';
import { type Duration, toMillis } from '../time/duration';
import { EVENT_TIME_OPTIONS, type EventTimeOptions, eventTimeOptionsOf } from '../timers/event-time';
import { timers } from '../timers/timers';
import type { AnyOperator } from '../topology/operator';
import { bufferStores, JoinBuffer } from './join-buffer';
import { isPreserved, LEFT, onSides, RIGHT, type Side, type StreamJoin } from './sides';

export interface JoinWindowOptions extends NamedOptions, EventTimeOptions {
  /** How far apart in time two partners may be, either way. */
  readonly within?: Duration;
  /** How much earlier the other stream's record may be. By default `within`, or else 0. */
  readonly before?: Duration;
  /** How much later the other stream's record may be. By default `within`, or else 0. */
  readonly after?: Duration;
  /** How long to wait for records that arrive out of order. */
  readonly grace: Duration;
}

type AnyRecord = StreamRecord<unknown, unknown>;

const LATEST_TIMER = 2 ** 52 - 1;

export function joinStream(other: object, { kind, type, joiner }: StreamJoin, options: JoinWindowOptions): AnyOperator {
  const { name, before, after, grace } = windowOf(kind, options);
  /** Per side, how far back and ahead a record reaches. */
  const [back, ahead] = [
    [before, after],
    [after, before],
  ];
  // At least a millisecond more than its reach, so that a partner on the very bound still finds it.
  const keptMs = [Math.max(before, 1) + after + grace, Math.max(after, 1) + before + grace] as const;
  const deadline = (side: Side, time: number): number => Math.min(time + ahead[side] + grace + 1, LATEST_TIMER);
  const pair = (side: Side, own: unknown, partner: unknown, record: AnyRecord): unknown =>
    side === LEFT ? joiner(own, partner, record) : joiner(partner, own, record);

  const buffered = bufferStores(name);
  const aloneStore = store<readonly [Side, Held<unknown>]>({ name, section: 'alone' });
  const deadlines = timers({ name, time: 'event', mayLag: true, ...eventTimeOptionsOf(options) });

  return defineOperator<unknown, unknown>({
    kind,
    name,
    keyed: true,
    takesKeyless: true,
    stores: [...buffered, aloneStore],
    timers: [deadlines],
    others: [other],
    create: (context) => (source) =>
      new Observable<AnyRecord>((output) => {
        const buffer = new JoinBuffer(context, buffered, keptMs);
        const alone = context.store(aloneStore);
        const late = context.counter('late_records');
        const emitAlone = (side: Side, record: AnyRecord): void =>
          output.next(record.withValue(pair(side, record.value, null, record)));

        const clock = context.timers(deadlines, (timer) => {
          const place = [timer, timer.value.id];
          const waiting = alone.get(place);
          if (!waiting) return; // It found a partner, but its timer was set under other options.
          alone.delete(place);
          emitAlone(waiting[0], release(waiting[1], timer));
        });

        const onRecord =
          (side: Side, otherSide: Side): Handle<AnyRecord, AnyRecord> =>
          (record) => {
            const { value, timestamp } = record;
            if (flowOf(record).recordKey === null)
              return value !== null && isPreserved(type, side) ? emitAlone(side, record) : undefined;
            const { id, oldest } = buffer.add(side, record, Math.min(timestamp, clock.now()));
            if (value === null) return;
            const [from, to] = [timestamp - back[side], timestamp + ahead[side]];
            if (timestamp < clock.now() - grace) {
              late.add();
              context.warn('A record came later than the grace allows, and may have missed a partner.');
            }

            const partners = buffer.between(otherSide, record, Math.max(from, oldest[otherSide]), to);
            for (const partner of partners) {
              if (isPreserved(type, otherSide) && alone.has([record, partner.id])) {
                alone.delete([record, partner.id]);
                clock.remove(record, partner.id, deadline(otherSide, partner.time));
              }
              const joined = record.withValue(pair(side, value, partner.value, record));
              output.next(joined.withTimestamp(Math.max(timestamp, partner.time)));
            }
            if (partners.length > 0 || !isPreserved(type, side)) return;
            if (to < clock.now()) return emitAlone(side, record);
            alone.set([record, id], [side, hold(record)]);
            clock.add(record, id, deadline(side, timestamp));
          };
        return onSides(context, onRecord(LEFT, RIGHT), onRecord(RIGHT, LEFT))(source).subscribe(output);
      }),
  });
}

function windowOf(
  kind: string,
  options: JoinWindowOptions,
): Record<'before' | 'after' | 'grace', number> & NamedOptions {
  const owner = `${kind}() of two streams`;
  checkOptionNames(owner, options, ['name', 'within', 'before', 'after', 'grace', ...EVENT_TIME_OPTIONS]);
  const { name, within, before = within, after = within, grace } = options;
  if (before === undefined && after === undefined)
    throw new ConfigError(`${owner} needs a window, such as { within: '5m' } or { after: '1h' }.`);
  if (grace === undefined)
    throw new ConfigError(`${owner} needs a grace: how far out of order its records may be, such as '10s'.`);
  const ms = (duration: Duration | undefined, option: string): number =>
    toMillis(duration ?? 0, `The ${option} of ${kind} "${name}"`);
  ms(within, 'within');
  return { name, before: ms(before, 'before'), after: ms(after, 'after'), grace: ms(grace, 'grace') };
}
