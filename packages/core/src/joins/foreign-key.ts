import { isDeepStrictEqual } from 'node:util';
import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';
import { defineOperator } from '../operators/define-operator';
import { onEach } from '../operators/on-each';
import { synchronous } from '../operators/synchronous';
import { RecordKey } from '../records/record-key';
import { flowOf, type KeyedRecord, type StreamRecord } from '../records/stream-record';
import { store } from '../state/store';
import { type Change, RowStore } from '../tables/rows';
import { lookupOf, type RowKey, type View } from '../tables/view';
import { timers } from '../timers/timers';
import { type AnyOperator, applyOperators } from '../topology/operator';
import { partitionerOf, repartition } from '../topology/repartition';
import { type Flow, streamOf } from '../topology/stream';
import type { Answer, Reference } from './foreign-key-messages';
import { onSides, type TableJoin } from './sides';

type On = (row: unknown, of: RowKey<unknown>) => unknown;

/** Deleted rows are forgotten in batches, one to two of these after their deletion. */
const LINGER_MS = 30_000;
const keyBytes = new ByteWriter();

/** Left rows travel to their partners' partitions and wait there for changes. Pairs travel on to the left key's. */
export function joinByForeignKey(left: View, right: View, join: TableJoin, on: On): View {
  const joined = new RowStore(join.state);
  const { name } = joined.definition;
  const placedAs = ({ changes }: View, topic: string, flow: Flow): Flow =>
    repartition(flow, topic, changes.keyCodecs[0], { partitioner: partitionerOf(changes, `Step "${name}"`) });

  const references = applyOperators(left.changes, [refer(join, on, right.changes.keyCodecs[0])]);
  const answers = applyOperators(placedAs(right, `${name}-right`, references), [
    answer(join, right, left.changes.keyCodecs[0]),
  ]);
  return { changes: applyOperators(placedAs(left, name, answers), [settle(join, joined)]), rows: joined };
}

/** Where the left rows are. It remembers what each refers to, and the turn that will end that. */
function refer({ kind, type, state }: TableJoin, on: On, rightKeyCodec: Codec<unknown>): AnyOperator {
  const check = synchronous(kind, on);
  const name = `${state.name}-left`;
  const targetStore = store<readonly [rightKey: unknown, turn: number]>({ name });
  const versionStore = store<number>({ name, section: 'version' });
  return defineOperator<unknown, Change<unknown>, unknown, Reference>({
    kind,
    name,
    keyed: true,
    stores: [targetStore, versionStore],
    create(context) {
      const [targets, versions] = [context.store(targetStore), context.store(versionStore)];
      return onEach((record, output) => {
        const { row } = record.value;
        const target = row === null ? null : (check(on(row, record)) ?? null);
        const isGone = row === null || (target === null && type === 'inner');
        const old = targets.get(record);
        if (isGone && !old) return;
        const version = (versions.get(0) ?? 0) + 1;
        versions.set(0, version);
        keyBytes.length = 0;
        flowOf(record).recordKey!.write(keyBytes);
        const leftKey = keyBytes.toBuffer();
        const send = (to: unknown, rest: Omit<Reference, 'leftKey' | 'version'>): void => {
          const key = to === null ? null : RecordKey.ofValue(rightKeyCodec, to);
          output.next(
            flowOf(record)
              .withKey(key)
              .withValue({ leftKey, version, ...rest }),
          );
        };

        const [oldTarget, turn] = old ?? [null, 0];
        if (isGone) {
          targets.delete(record);
          return send(oldTarget, { row: null, turns: oldTarget === null ? [turn] : [] });
        }
        if (target !== null && isDeepStrictEqual(target, oldTarget))
          return send(target, { row, turns: [], isQuiet: true });
        targets.set(record, [target, version]);
        if (oldTarget !== null) send(oldTarget, { row: null, turns: [turn], hasMoved: true });
        // A row that refers to nothing may take any way, so its first message is also its last.
        const turns = [...(old ? [turn] : []), ...(target === null ? [version] : [])];
        send(target, old ? { row, turns } : { row, turns, isQuiet: true });
      });
    },
  });
}

/** Where the right rows are. */
function answer({ kind, type, state }: TableJoin, right: View, leftKeyCodec: Codec<unknown>): AnyOperator {
  const definition = store<readonly [leftKey: Buffer, version: number, row: unknown]>({ name: `${state.name}-right` });
  const toLeft = (cause: StreamRecord<unknown, unknown>, key: Buffer, value: Answer): StreamRecord<unknown, Answer> =>
    flowOf(cause).withKey(RecordKey.ofBytes(leftKeyCodec, key)).withValue(value);

  return defineOperator<unknown, Reference, unknown, Answer>({
    kind,
    name: definition.name,
    keyed: true,
    takesKeyless: true,
    stores: [definition],
    reads: [right.rows.definition],
    others: [streamOf(right.changes)],
    create(context) {
      const referring = context.store(definition);
      const rights = lookupOf(right, context);
      return onSides(
        context,
        (record: KeyedRecord<unknown, Reference>, output) => {
          const { leftKey, row, ...news } = record.value;
          if (flowOf(record).recordKey === null)
            return output.next(toLeft(record, leftKey, { ...news, left: row, right: null }));
          const place = [record, leftKey.subarray(leftKeyCodec.framingBytes)];
          if (row === null) referring.delete(place);
          else referring.set(place, [leftKey, news.version, row]);
          const partner = rights.get(record);
          const time = row === null && type === 'left' ? record.timestamp : Math.max(record.timestamp, rights.time);
          output.next(
            toLeft(record, leftKey, { ...news, left: row, right: row === null ? null : partner }).withTimestamp(time),
          );
        },
        (record: KeyedRecord<unknown, Change<unknown>>, output) => {
          for (const { value } of referring.range({ prefix: record })) {
            const [leftKey, version, left] = value;
            output.next(toLeft(record, leftKey, { version, turns: [], left, right: record.value.row }));
          }
        },
      );
    },
  });
}

/** Where the joined rows are. */
function settle({ kind, type, joiner, state }: TableJoin, joined: RowStore<unknown>): AnyOperator {
  type Seen = readonly [version: number, isGone: boolean, unpairedTurns: readonly number[]];
  const definition = store<Seen>({ name: state.name, section: 'versions' });
  const lingering = timers({ name: state.name, time: 'wall' });
  const isOver = ([, isGone, unpaired]: Seen): boolean => isGone && unpaired.length === 0;
  return defineOperator<unknown, Answer, unknown, Change<unknown>>({
    kind,
    name: state.name,
    keyed: true,
    stores: [joined.definition, definition],
    timers: [lingering],
    create(context) {
      const rows = joined.open(context);
      const seen = context.store(definition);
      // An earlier row of the same key may still be under way. A wall timer waits for all that was sent before its time.
      const forgetting = context.timers(lingering, (timer) => {
        const now = seen.get(timer);
        if (now && now[0] === timer.value.id && isOver(now)) seen.delete(timer);
      });
      return onEach((record, output) => {
        const { version, turns, left, right, hasMoved, isQuiet } = record.value;
        const [latest, wasGone, unpaired] = seen.get(record) ?? [0, false, []];
        const counts = !hasMoved && version >= latest;
        if (turns.length > 0 || version > latest) {
          const open = [...unpaired, ...turns].filter((turn) => unpaired.includes(turn) !== turns.includes(turn));
          const next: Seen = counts ? [version, left === null, open] : [latest, wasGone, open];
          seen.set(record, next);
          if (isOver(next)) forgetting.add(record, next[0], (Math.floor(context.now() / LINGER_MS) + 2) * LINGER_MS);
        }
        if (!counts) return;

        const row = left === null || (right === null && type === 'inner') ? null : joiner(left, right, record);
        if (row !== null || !isQuiet || rows.has(record)) output.next(rows.put(record, row));
      });
    },
  });
}
