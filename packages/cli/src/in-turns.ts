import { Turnstile } from '@rxactly/core/state/turnstile';

/** A job may hold a fetch of about a megabyte, and an app may have thousands of partitions. */
const AT_ONCE = 16;

export async function mapInTurns<T, R>(items: readonly T[], job: (item: T, index: number) => Promise<R>): Promise<R[]> {
  const turnstile = new Turnstile(AT_ONCE);
  const results: R[] = [];
  await Promise.all(
    items.map((item, index) =>
      turnstile.run(new AbortController().signal, async () => void (results[index] = await job(item, index))),
    ),
  );
  return results;
}
