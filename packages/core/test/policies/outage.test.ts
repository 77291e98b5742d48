import { describe, expect, it } from 'vitest';
import { deadLetter, json, NotReady, OutageError, text, to, topic, topology } from '../../src';
import { dead, input, keyed, listsOf, output, shapes, start, through, values } from './rig';

const onError = deadLetter('dead');

describe('an outage pauses the task, and is no bad record', () => {
  it.each(Object.keys(shapes))('when it shows %s', async (shape) => {
    let isDown = true;
    const check = (id) => {
      if (isDown && id === 3) throw new OutageError('The service is down.');
    };
    const app = await start(
      through(
        shapes[shape](check, async () => {}),
        onError,
      ),
    );
    await app.send(input, keyed('a', 1, 2, 3, 4));
    await app.advance('10m');
    expect(values(app).flat()).not.toContain(4);
    isDown = false;
    await app.advance('10s');
    expect([values(app), values(app, dead)]).toEqual([listsOf([1, 2, 3, 4]), []]);
  });
});

describe.each(['decode', 'encode'])('a codec that is not ready to %s', (way) => {
  async function startWith(fetchSchema) {
    let isReady = false;
    const codec = {
      ...json(),
      decodeMany: undefined,
      [way](...all) {
        const value = way === 'encode' ? all[0] : json().decode(...all);
        if (value === 2 && !isReady) throw new NotReady(fetchSchema().then(() => (isReady = true)));
        return json()[way](...all);
      },
    };
    const [read, written] = [input, output].map(({ name }) => topic(name, { key: text(), value: codec }));
    return start(topology('app', ({ from }) => from(read).pipe(to(written)), { onError }));
  }

  it('holds up its record and all after it, until it is', async () => {
    let answer;
    const app = await startWith(() => new Promise((resolve) => (answer = resolve)));
    await app.send(input, keyed('a', 1, 2, 3));
    await app.advance('1h');
    expect(values(app)).toEqual([1]);
    answer();
    await app.advance(1);
    expect([values(app), values(app, dead)]).toEqual([[1, 2, 3], []]);
  });

  it('is asked again, less and less often, while its server is down', async () => {
    let fetches = 0;
    const app = await startWith(async () => {
      if (++fetches < 20) throw new OutageError('The registry is down.');
    });
    await app.send(input, keyed('a', 1, 2, 3));
    await app.advance('1m');
    expect([values(app), fetches]).toEqual([[1], 12]);
    await app.advance('2m');
    expect([values(app), values(app, dead)]).toEqual([[1, 2, 3], []]);
  });

  it('stops the app if it can never be', async () => {
    const app = await startWith(() => Promise.reject(new Error('Access is denied.')));
    await expect(app.send(input, keyed('a', 1, 2, 3))).rejects.toThrow(/offset 1.*Access is denied/);
    expect([values(app), values(app, dead)]).toEqual([[1], []]);
  });
});
