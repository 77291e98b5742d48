import type { InputRecord, Row, Scenario } from './differential';

type Window = Required<Row>;

/** What the windows ought to give, worked out from all records each time, with no store and no timer. */
export interface Modelled {
  /** For each record. A session's tombstones are left out. */
  output: Window[][];
  /** For how many records Kafka Streams has to agree, before one meets a quirk of its. */
  comparable: number;
}

export const byEndAndKey = (a: Row, b: Row) => a.end! - b.end! || a.key!.localeCompare(b.key!);

export function modelWindows(scenario: Scenario): Modelled {
  const { op, input, size, gap, grace, emit } = scenario;
  const isFinal = emit !== 'updates';
  /** The records that each window holds, by its key and bounds. */
  const windows = new Map<string, { key: string; start: number; end: number; records: InputRecord[] }>();
  const emitted = new Map<string, string>();
  const seen: InputRecord[] = [];
  let latest = -Infinity;
  let comparable = input.length;

  const isOpen = ({ end }: { end: number }) =>
    end + (op === 'session' ? gap + 1 : op === 'sliding' ? 1 : 0) > latest - grace;
  const put = (key: string, start: number, end: number, records: InputRecord[]) =>
    isOpen({ end }) && windows.set(`${key} ${start} ${end}`, { key, start, end, records });
  const fill = (key: string, start: number, end: number, last: number) => {
    const records = seen.filter((record) => record.key === key && record.time >= start && record.time <= last);
    put(key, start, end, records);
  };

  /** Each tells whether the record meets a quirk. */
  const add = {
    hopping({ key, time }) {
      const advance = scenario.advance ?? size;
      for (let start = 0; start <= time; start += advance)
        if (time < start + size) fill(key, start, start + size, start + size - 1);
      return false;
    },
    sliding({ key, time }) {
      if (!isOpen({ end: time + size })) return false;
      const starts = [...windows.values()].filter((window) => window.key === key).map(({ start }) => start);
      for (const start of [Math.max(0, time - size), time + 1, ...starts]) fill(key, start, start + size, start + size);
      return time < latest - grace;
    },
    session(record) {
      const { key, time } = record;
      const near = [...windows].filter(
        ([, one]) => one.key === key && one.start - gap <= time && time <= one.end + gap,
      );
      const merged = near.filter(([, window]) => isOpen(window)).sort(([, a], [, b]) => a.start - b.start);
      const records = [...merged.flatMap(([, window]) => window.records), record];
      const times = records.map((one) => one.time);
      for (const [name] of merged) windows.delete(name);
      put(key, Math.min(...times), Math.max(...times), records);
      return isFinal && merged.length < near.length;
    },
  }[op === 'tumbling' ? 'hopping' : op]!;

  const output = input.map((record, index) => {
    if (record.key === null || (record.value === null && op === 'sliding')) return [];
    latest = Math.max(latest, record.time);
    seen.push(record);
    if (add(record)) comparable = Math.min(comparable, index);
    const rows: Window[] = [];
    for (const [name, { key, start, end, records }] of windows) {
      const value = records.map((one) => one.value ?? '-').join('');
      if (value === '' || emitted.get(name) === value || (isFinal && isOpen({ end }))) continue;
      emitted.set(name, value);
      rows.push({ key, value, time: Math.max(...records.map((one) => one.time)), start, end });
    }
    return rows.sort(byEndAndKey);
  });
  return { output, comparable };
}
