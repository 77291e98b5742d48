import type { Browser } from 'playwright-core';
import { branch, count, dedupe, keyBy, map, mapAsync, to, topology } from 'rxactly';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { hasChromium, launchChromium } from './support/chromium';
import { input, output, piped, rig, watch } from './support/rig';

const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 25_000, interval: 200 });

describe.runIf(hasChromium)('the status page, in Chromium', { timeout: 60_000 }, () => {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()), 60_000);
  afterAll(() => browser?.close(), 60_000);

  async function open(apps) {
    const watching = watch(apps);
    const url = await watching.listen({ port: 0 });
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    const [requests, complaints]: string[][] = [[], []];
    page.on('request', (request) => requests.push(request.url()));
    page.on('console', (message) => complaints.push(message.text()));
    page.on('pageerror', (error) => complaints.push(error.message));
    await page.goto(url);
    const textsOf = (selector: string) => page.locator(selector).allTextContents();
    return { page, url, watching, requests, complaints, textsOf };
  }

  it('draws the topology, and follows rates, lag, owners and blocked tasks with no outside assets', async () => {
    const { start, send, openTransaction } = rig({ partitions: 2, isRealTime: true });
    const definition = topology('app', ({ from }) => {
      const totals = from(input).pipe(
        dedupe({ name: 'seen', id: (value) => value, within: '1d' }),
        mapAsync((value) => (value === 'hangs' ? new Promise(() => {}) : value), { name: 'screen' }),
        keyBy(String, { name: 'by-value' }),
        count({ name: 'totals' }),
      );
      for (const side of Object.values(branch(totals, { large: (n) => n > 5 }))) side.pipe(to(output));
    });
    const { page, url, requests, complaints, textsOf } = await open(await start(definition));
    expect(await textsOf('#topology .title')).toEqual(expect.arrayContaining(['input', 'seen', 'totals', 'output']));
    expect(await page.locator('#topology svg').count()).toBe(2);
    await eventually(() => textsOf('header .badge')).toEqual(['running', 'live', 'ready']);

    const load = setInterval(() => send(1), 50);
    onTestFinished(() => clearInterval(load));
    await eventually(() => textsOf('#topology .facts')).toEqual(
      expect.arrayContaining([expect.stringMatching(/^[1-9].*\/s/), expect.stringMatching(/^\d+ duplicates/)]),
    );
    clearInterval(load);
    send('hangs', 2, 3);
    await openTransaction(1);
    await eventually(() => textsOf('#lag .legend li')).toContain('input 3');
    await eventually(() => textsOf('#tasks tbody tr')).toContainEqual(
      expect.stringMatching(/input\/1.*blocked.*Another producer's open transaction/s),
    );
    expect(await textsOf('#summary .notice')).toEqual([expect.stringMatching(/^Task input\/1 is blocked/)]);
    expect(await textsOf('#owners .legend li')).toEqual(['one here']);
    expect([[...new Set(requests)], complaints]).toEqual([[url], []]);
  });

  it("shows a step's name and an error's message as text", async () => {
    const { start, send } = rig({ isRealTime: true });
    const name = `"><img src=x>&amp;`;
    const message = `</td></script><script>document.title = 'ran'</script><b id="made">'&lt;`;
    const refuse = mapAsync(() => Promise.reject(new Error(message)), { name });
    const { page, textsOf, complaints } = await open(await start(piped([refuse])));
    send(1);
    await eventually(() => textsOf('#errors .message')).toEqual([expect.stringContaining(message)]);
    // Also as the browser parses it on a first visit.
    await page.reload();
    expect(await textsOf('#topology .title')).toContain(name);
    expect([await page.locator('img, #made').count(), await page.title(), complaints]).toEqual([
      0,
      'app · rxactly',
      [],
    ]);
  });

  it('shows a restore, leads to the other apps, and says when the app no longer answers', async () => {
    const { start, send, advance, run, cluster } = rig();
    const counting = piped([count({ name: 'totals' })]);
    const first = await start(counting);
    for (let commits = 0; commits < 5; commits++) await (send(1), advance('1s'));
    await run(first.stop());
    cluster.setFaults({ fetchedBatches: () => 1, request: ({ kind }) => ({ reply: kind === 'Fetch' ? 2000 : 0 }) });
    const apps = [await start(counting, 'two'), await start(piped([map(String)], { name: 'other' }))];
    await advance('9s');

    const { page, watching, textsOf } = await open(apps);
    expect(await textsOf('#summary .problem')).toEqual(['"app" is restoring.']);
    expect(await page.locator('progress').evaluate((bar: any) => bar.position > 0 && bar.position < 1)).toBe(true);
    await page.getByRole('link', { name: 'other' }).click();
    await eventually(() => page.title()).toBe('other · rxactly');
    expect(await page.locator('#offline').isVisible()).toBe(false);
    await watching.close();
    await eventually(() => page.locator('#offline').isVisible()).toBe(true);
  });
});
