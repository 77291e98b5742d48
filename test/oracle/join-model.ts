import type { InputRecord, Row, Scenario } from './differential';

const pair = (left: string | null | undefined, right: string | null | undefined) => `${left ?? '-'}|${right ?? '-'}`;
export const isPair = ({ value }: Row) => !value!.includes('-');
export const inOrder = (rows: Row[]) => rows.map((row) => JSON.stringify(row)).sort();

/** What a join of two streams ought to give for each record, worked out from all records, with no store or timer. */
export function modelStreamJoin({ type, before, after, grace, input }: Scenario): Row[][] {
  const isLeft = ({ topic }: InputRecord) => topic === 'a';
  const isPreserved = (record: InputRecord) => type === 'outer' || (type === 'left' && isLeft(record));
  const reachOf = (record: InputRecord) => record.time + (isLeft(record) ? after : before);
  const alone = ({ topic, key, value, time }: InputRecord) => ({
    key,
    value: topic === 'a' ? pair(value, null) : pair(null, value),
    time,
  });
  let waiting: InputRecord[] = [];

  return input.map((record, index) => {
    const seen = input.slice(0, index + 1);
    const latest = Math.max(...seen.map(({ time }) => time));
    const rows = waiting.filter((one) => reachOf(one) + grace < latest).map(alone);
    waiting = waiting.filter((one) => reachOf(one) + grace >= latest);
    if (record.value === null) return rows;

    const isKept = (one: InputRecord) =>
      seen.every(
        ({ topic, key, time }) =>
          topic !== one.topic ||
          key === null ||
          time < one.time + before + after + grace ||
          time <= reachOf(one) + grace,
      );
    const partners = seen.filter(
      (one) =>
        one.topic !== record.topic &&
        one.key === record.key &&
        one.key !== null &&
        one.value !== null &&
        one.time <= reachOf(record) &&
        record.time <= reachOf(one) &&
        isKept(one),
    );
    waiting = waiting.filter((one) => !partners.includes(one));
    for (const one of partners) {
      const value = isLeft(record) ? pair(record.value, one.value) : pair(one.value, record.value);
      rows.push({ key: record.key, value, time: Math.max(record.time, one.time) });
    }
    if (partners.length > 0 || !isPreserved(record)) return rows;
    if (record.key === null || reachOf(record) < latest) rows.push(alone(record));
    else waiting.push(record);
    return rows;
  });
}

/** Every pair that the window's definition calls for, whatever the order of arrival. */
export function allPairs({ before, after, input }: Scenario): Row[] {
  const side = (name: string) => input.filter(({ topic, key, value }) => topic === name && key && value);
  return side('a').flatMap((left) =>
    side('b')
      .filter(({ key, time }) => key === left.key && time >= left.time - before && time <= left.time + after)
      .map((right) => ({ key: left.key, value: pair(left.value, right.value), time: Math.max(left.time, right.time) })),
  );
}

/** The joined table at the end, from the two tables at the end. */
export function modelForeignKeyJoin({ type, input }: Scenario): Map<string | null, string> {
  const [left, right] = ['a', 'b'].map((name) => tableOf(input.filter(({ topic, key }) => topic === name && key)));
  const joined = [...left].map(([key, value]) => ({ key, value, partner: right.get(value[0]) }));
  return new Map(
    joined
      .filter(({ partner }) => type === 'left' || partner !== undefined)
      .map(({ key, value, partner }) => [key, pair(value, partner)]),
  );
}

export function tableOf(changes: readonly Pick<Row, 'key' | 'value'>[]): Map<string | null, string> {
  const table = new Map<string | null, string>();
  for (const { key, value } of changes) {
    if (value === null) table.delete(key);
    else table.set(key, value);
  }
  return table;
}
