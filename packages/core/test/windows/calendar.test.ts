import { expect, it } from 'vitest';
import { calendar } from '../../src';
import { input, start, valuesOf } from '../operators/durable-rig';
import { at, joined } from './rig';

const iso = (time: number) => new Date(time).toISOString().replace(':00.000', '');

it.each([
  ['day', 'Europe/Berlin', '2024-03-31T12:00Z', '2024-03-30T23:00Z', '2024-03-31T22:00Z'], // 23 hours
  ['day', 'Europe/Berlin', '2024-10-27T12:00Z', '2024-10-26T22:00Z', '2024-10-27T23:00Z'], // 25 hours
  ['day', 'America/Sao_Paulo', '2018-11-04T12:00Z', '2018-11-04T03:00Z', '2018-11-05T02:00Z'], // no midnight
  ['day', 'America/Sao_Paulo', '2019-02-16T12:00Z', '2019-02-16T02:00Z', '2019-02-17T03:00Z'], // back at midnight
  ['day', 'America/Havana', '2024-11-03T12:00Z', '2024-11-03T04:00Z', '2024-11-04T05:00Z'], // two midnights
  ['day', 'Pacific/Apia', '2011-12-30T12:00Z', '2011-12-30T10:00Z', '2011-12-31T10:00Z'], // no 30 December
  ['day', 'Australia/Lord_Howe', '2024-10-06T00:00Z', '2024-10-05T13:30Z', '2024-10-06T13:00Z'],
  ['day', 'Asia/Kathmandu', '1970-01-01T00:00Z', '1969-12-31T18:30Z', '1970-01-01T18:30Z'],
  ['week', 'America/New_York', '2024-03-10T12:00Z', '2024-03-04T05:00Z', '2024-03-11T04:00Z'],
  ['month', 'Europe/London', '2024-03-15T00:00Z', '2024-03-01T00:00Z', '2024-03-31T23:00Z'],
  ['month', 'Pacific/Kiritimati', '2024-01-31T11:00Z', '2024-01-31T10:00Z', '2024-02-29T10:00Z'],
  ['quarter', 'America/Los_Angeles', '2025-01-01T07:00Z', '2024-10-01T07:00Z', '2025-01-01T08:00Z'],
  ['year', 'Asia/Tokyo', '2024-12-31T15:00Z', '2024-12-31T15:00Z', '2025-12-31T15:00Z'],
] as const)('finds the %s in %s that holds %s', (unit, timeZone, time, from, to) => {
  const windows = calendar(unit, { timeZone });
  const boundsAt = (timestamp: number) => windows.holding(timestamp).flatMap(({ start, end }) => [start, end].map(iso));
  for (const inside of [Date.parse(time), Date.parse(from), Date.parse(to) - 1])
    expect(boundsAt(inside)).toEqual([from, to]);
  expect(boundsAt(Date.parse(to))[0]).toBe(to);
  expect(boundsAt(Date.parse(from) - 1)[1]).toBe(from);
});

it('closes a day of 25 hours at local midnight', async () => {
  const app = await start(joined({}, calendar('day', { timeZone: 'Europe/Berlin' })));
  const times = ['2024-10-27T00:00+02:00', '2024-10-27T23:59+01:00', '2024-10-28T00:00+01:00'].map(Date.parse);
  await app.send(
    input,
    times.map((time, index) => at(time, 'ABC'[index])),
  );
  expect(valuesOf(app)).toEqual([{ start: times[0], end: times[2], value: 'AB' }]);
});

it('refuses an unknown unit or zone, and never takes the zone of the machine', () => {
  expect(() => calendar('days' as never, { timeZone: 'UTC' })).toThrow('one of day, week');
  expect(() => calendar('day', { timeZone: 'Europe/Berln' })).toThrow('"Europe/Berln"');
  expect(() => calendar('day', {} as never)).toThrow('needs a timeZone');
});
