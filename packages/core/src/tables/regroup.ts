import { isDeepStrictEqual } from 'node:util';
import type { Codec } from '../codecs/codec';
import { text } from '../codecs/text';
import { defineOperator } from '../operators/define-operator';
import { onEach } from '../operators/on-each';
import { copiesOf } from '../operators/seed';
import { type StateOptions, stateOptionsOf } from '../operators/state-options';
import { synchronous } from '../operators/synchronous';
import { RecordKey } from '../records/record-key';
import { flowOf } from '../records/stream-record';
import { store } from '../state/store';
import { applyOperators } from '../topology/operator';
import { repartition } from '../topology/repartition';
import { keepRows } from './keep-rows';
import { type Change, checkRow } from './rows';
import type { RowKey, View } from './view';

export interface RegroupOptions<K, V, G, S> extends StateOptions<NoInfer<S>> {
  /** The row's group, or `null` for none. */
  readonly by: (row: V, of: RowKey<K>) => NoInfer<G> | null;
  readonly seed: S;
  readonly add: (accumulator: S, row: V, of: RowKey<G>) => NoInfer<S>;
  /** Undoes `add`. It may give `null`, which deletes the group. */
  readonly subtract: (accumulator: S, row: V, of: RowKey<G>) => NoInfer<S> | null;
}

type AnyOptions = RegroupOptions<unknown, unknown, unknown, unknown> & { readonly key?: Codec<unknown> };

/** What a change of a row means for one group. It crosses the internal topic. */
type Move = readonly [removed: unknown, added: unknown];

/**
 * The first step remembers what each row gave to which group. So exactly that is taken back, even if `by` has changed
 * since, and nothing is taken back for a row that is older than the step.
 */
export function regroup(view: View, options: AnyOptions): View {
  const state = stateOptionsOf('regroup', options, 'by', 'key', 'seed', 'add', 'subtract');
  const { name, by, add, subtract, key: keyCodec = text() } = options;
  const [check] = [by, add, subtract].map((callback) => synchronous('regroup', callback));
  const freshSeed = copiesOf(options.seed, `regroup "${store(state).name}"`, state.codec);
  const definition = store<readonly [group: unknown, row: unknown]>({ name: `${name}-rows` });

  const sendMoves = defineOperator<unknown, Change<unknown>, unknown, Move>({
    kind: 'regroup',
    name: definition.name,
    keyed: true,
    stores: [definition],
    create(context) {
      const given = context.store(definition);
      return onEach((record, output) => {
        const send = (to: unknown, move: Move): void =>
          output.next(flowOf(record).withKey(RecordKey.ofValue(keyCodec, to)).withValue(move));
        const { row } = record.value;
        const group = row === null ? null : check(by(row, record));
        if (group === undefined) throw new TypeError('The group is undefined. Return null for a row in no group.');
        const [oldGroup, oldRow] = given.get(record) ?? [null, null];
        if (group === null) given.delete(record);
        else given.set(record, [group, row]);

        if (group !== null && isDeepStrictEqual(group, oldGroup)) return send(group, [oldRow, row]);
        if (oldGroup !== null) send(oldGroup, [oldRow, null]);
        if (group !== null) send(group, [null, row]);
      });
    },
  });

  const moves = repartition(applyOperators(view.changes, [sendMoves]), name, keyCodec);
  return keepRows<Move>(moves, state, (accumulator, record) => {
    const [removed, added] = record.value;
    const rest =
      removed === null ? accumulator : checkRow(check(subtract(accumulator ?? freshSeed(), removed, record)));
    return added === null ? rest : check(add(rest ?? freshSeed(), added, record));
  });
}
