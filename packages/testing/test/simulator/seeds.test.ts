import { describe, expect, it } from 'vitest';
import { workloads } from './workloads';

/** For a longer run: RXACTLY_SEEDS=100000 npx vitest run packages/testing/test/simulator/seeds */
const SEEDS = Number(process.env.RXACTLY_SEEDS ?? 1000);
const EVERY_FAULT = [
  ...['crash', 'lost disk', 'pause', 'twin', 'stop', 'newcomer', 'outage', 'expired ids'],
  ...['slow request', 'slow reply', 'lost request', 'lost reply', 'late request'],
];

describe('through faults, every record counts once and in order', { timeout: SEEDS * 600 }, () => {
  const all = Object.entries(workloads);
  all.forEach(([name, simulate], place) => {
    it(`in the ${name} topology`, async () => {
      const seeds = Array.from({ length: SEEDS }, (_, index) => index + 1).filter(
        (seed) => seed % all.length === place,
      );
      const { faults } = await simulate({ seeds });
      expect(Object.keys(faults)).toEqual(expect.arrayContaining(EVERY_FAULT));
    });
  });
});
