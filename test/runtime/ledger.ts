import { compose, json, map, type Operator, scan, text, to, topic, topology } from '../../src/index';

export interface Entry {
  id: number;
  /** In the output of a stateful ledger: how many entries its key has had. */
  n?: number;
}

export type Step = Operator<string, Entry, string, Entry>;

export const entries = (name: string) => topic(name, { key: text(), value: json<Entry>() });

export const pass: Step = map((entry) => entry);

export const counting = (name = 'counts'): Step =>
  scan((last: Entry, { id }: Entry) => ({ id, n: last.n! + 1 }), { id: 0, n: 0 }, { name });

/** Reads `NAME-in` and writes `NAME-out`. */
export const ledger = (name: string, first: Step = pass, second: Step = pass) =>
  topology(name, ({ from }) => from(entries(`${name}-in`)).pipe(compose(first, second), to(entries(`${name}-out`))));
