import { CodecError, ConfigError } from '../errors';
import { checkOptionNames } from '../options';
import type { KeyedRecord } from '../records/stream-record';
import { store } from '../state/store';
import { isOperator, type Operator } from '../topology/operator';
import { describe } from './business-id';
import { defineOperator } from './define-operator';
import type { HoldOptions } from './held';
import { onEach } from './on-each';
import { synchronous } from './synchronous';

export interface Transition<S, V> {
  readonly from: S;
  readonly to: S;
  readonly value: V;
}

export interface IllegalTransition<S, V> {
  /** Where the key is, and stays. */
  readonly state: S;
  readonly value: V;
}

export interface StateMachineOptions<K, V, S extends string> extends HoldOptions<NoInfer<S>> {
  readonly initial: NoInfer<S>;
  /** For every state, the events that are legal in it, and where each leads. */
  readonly transitions: { readonly [From in S]: Readonly<Record<string, NoInfer<S>>> };
  readonly event: (value: V, record: KeyedRecord<K, V>) => string;
  /** The pipe for records whose event is not legal, such as `to(rejected)`. */
  readonly illegal: NoInfer<Operator<K, IllegalTransition<S, V>, unknown, unknown>>;
}

/**
 * Keeps each key in one of a set of states. It applies and emits legal transitions, and sends the others aside.
 *
 * @example
 * stateMachine({
 *   name: 'invoice',
 *   initial: 'unpaid',
 *   transitions: { unpaid: { pay: 'paid' }, paid: {} },
 *   event: (command) => command.type,
 *   illegal: to(rejected),
 * })
 */
export function stateMachine<K, V, S extends string>(
  options: StateMachineOptions<K, V, S>,
): Operator<K, V, K, Transition<S, V>> {
  const known = ['name', 'initial', 'transitions', 'event', 'illegal', 'version', 'migrate'];
  checkOptionNames('stateMachine()', options, known);
  const { name, initial, event, illegal } = options;
  const check = synchronous('stateMachine', event);
  const definition = store<S>(options);
  const owner = `State machine "${name}"`;
  const table = tableOf<S>(owner, options.transitions, initial);
  if (!isOperator(illegal)) throw new ConfigError(`${owner} needs a pipe for illegal records: illegal: to(topic).`);

  return defineOperator<K, V, K, Transition<S, V>>({
    kind: 'stateMachine',
    name,
    keyed: true,
    stores: [definition],
    sides: { illegal },
    create(context) {
      const states = context.store(definition);
      return onEach((record, output) => {
        const { value } = record;
        const from = states.get(record) ?? initial;
        const legal = table.get(from);
        if (!legal) throw new ConfigError(`${owner} has no state "${from}" any more. Raise its version, and migrate.`);
        const happened = check(event(value, record));
        if (typeof happened !== 'string') throw new CodecError(`The event must be text, but is ${describe(happened)}.`);
        const to = legal.get(happened);
        if (to === undefined) return context.side('illegal', record.withValue({ state: from, value }));
        states.set(record, to);
        output.next(record.withValue({ from, to, value }));
      });
    },
  });
}

// Maps, since every object seems to have an event named "constructor".
function tableOf<S extends string>(
  owner: string,
  transitions: Record<string, Readonly<Record<string, S>>>,
  initial: S,
): Map<string, Map<string, S>> {
  const table = new Map(
    Object.entries(transitions ?? {}).map(([from, legal]) => [from, new Map(Object.entries(legal))]),
  );
  for (const state of [initial, ...[...table.values()].flatMap((legal) => [...legal.values()])]) {
    if (!table.has(state)) throw new ConfigError(`${owner} does not list state "${state}" in its transitions.`);
  }
  return table;
}
