import {
  branch,
  call,
  compose,
  filter,
  flatMap,
  int32,
  json,
  keyBy,
  map,
  mapAsync,
  merge,
  nullable,
  perBatch,
  perRecord,
  run,
  type Stream,
  text,
  to,
  topic,
  topology,
} from 'rxactly';
import * as rx from 'rxjs';
import { expectTypeOf } from 'vitest';

interface Payment {
  id: string;
  cents: number;
}

const payments = topic('payments', { key: text(), value: json<Payment>() });
const maybe = topic('maybe', { key: text(), value: nullable(json<Payment>()) });
const amounts = topic('amounts', { key: text(), value: json<number>() });
const byNumber = topic('by-number', { key: int32(), value: json<Payment>() });
const kafka = { brokers: [] };

topology('types', ({ from }) => {
  const stream = from(payments);
  expectTypeOf(
    stream.pipe(
      filter((p) => p.cents > 0),
      flatMap((p) => [p.id]),
      map((id) => id.length),
    ),
  ).toEqualTypeOf<Stream<string, number>>();
  expectTypeOf(stream.pipe(map((_, { key }) => key))).toEqualTypeOf<Stream<string, string | null>>();
  expectTypeOf(from(maybe).pipe(filter((p) => p !== null))).toEqualTypeOf<Stream<string, Payment>>();
  expectTypeOf(stream.pipe(keyBy((p) => p.cents, { key: int32() }))).toEqualTypeOf<Stream<number, Payment>>();
  expectTypeOf(
    stream.pipe(
      compose(
        map((p) => p.cents),
        map((cents) => cents > 1),
      ),
    ),
  ).toEqualTypeOf<Stream<string, boolean>>();
  expectTypeOf(
    stream.pipe(
      perRecord(
        call(async (p) => p.cents),
        rx.timeout(5),
        rx.retry(3),
        { concurrency: 2 },
      ),
    ),
  ).toEqualTypeOf<Stream<string, number>>();
  expectTypeOf(
    stream.pipe(
      perRecord(
        call(async (p) => p.cents),
        rx.timeout(5),
        rx.retry(3),
      ),
    ),
  ).toEqualTypeOf<Stream<string, number>>();
  expectTypeOf(
    stream.pipe(
      perBatch(
        call(async (all) => all.map((p) => p.id)),
        rx.timeout(5),
      ),
    ),
  ).toEqualTypeOf<Stream<string, string>>();
  expectTypeOf(stream.pipe(mapAsync(async (p, { record }) => record.key ?? p.id))).toEqualTypeOf<
    Stream<string, string>
  >();
  expectTypeOf(merge(stream, from(amounts))).toEqualTypeOf<Stream<string, Payment | number>>();
  const { large, rest } = branch(stream, { large: (p) => p.cents > 9 });
  expectTypeOf([large, rest]).toEqualTypeOf<Stream<string, Payment>[]>();

  stream.pipe(to(maybe));
  stream.pipe(to((p) => (p.cents > 9 ? payments : payments)));
  // @ts-expect-error: the value is of another type
  stream.pipe(to(amounts));
  // @ts-expect-error: so it is for a topic that is picked per record
  stream.pipe(to(() => amounts));
  // @ts-expect-error: the key is of another type
  stream.pipe(to(byNumber));
  // @ts-expect-error: a tombstone needs nullable()
  from(maybe).pipe(to(payments));
  // @ts-expect-error: a key that is not text needs a codec
  stream.pipe(keyBy((p) => p.cents));
  // @ts-expect-error: a bare RxJS operator
  stream.pipe(rx.take(1));
  // @ts-expect-error: RxJS's own pipe
  stream.pipe(rx.pipe(rx.take(1), rx.skip(1)));
});

const needy = topology<{ rate: number }>('needy', ({ from, deps }) => from(amounts).pipe(map((n) => n * deps.rate)));
const app = await run(needy, { kafka, deps: { rate: 2 } });
// @ts-expect-error: deps are missing
await run(needy, { kafka });
// @ts-expect-error: the value is of another type
await app.send(amounts, { key: 'a', value: 'one' });
app.observe(payments).subscribe(({ value }) => expectTypeOf(value).toEqualTypeOf<Payment>());
