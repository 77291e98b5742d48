import { sharedBrokers } from '@rxactly/testing/servers/index';
import { expect } from 'vitest';
import { type Scene, testOn, until } from '../../../test/runtime/scene';
import { rangesOf, recordsIn } from '../src/records/read-topic';
import type { Call, Project } from './project';

export { until };

export const test = testOn(() => ({ brokers: sharedBrokers() }));

/** The command, set up for the scene's cluster and for `shop.mjs` with these steps. */
export function commandFor(project: Project, scene: Scene, steps = 'count', more: Record<string, string> = {}) {
  const env = {
    APP: scene.name,
    STEPS: steps,
    RXACTLY_BROKERS: scene.kafka.brokers.join(),
    RXACTLY_STATE_DIR: scene.folder,
    ...more,
  };
  const within = (call: Call = {}): Call => ({ ...call, env: { ...env, ...call.env } });
  const start = (command: string, call?: Call) => project.start(command, within(call));
  /** Of the output, partition by partition. */
  const values = async () => {
    const { log } = scene.cluster;
    const found = [];
    for (const range of await rangesOf(log, await log.describeTopics([scene.output])))
      for await (const records of recordsIn(log, range))
        found.push(...records.map(({ value }) => JSON.parse(`${value}`)));
    return found;
  };
  return {
    start,
    rxactly: (command: string, call?: Call) => project.rxactly(command, within(call)),
    ok: (command: string, call?: Call) => project.ok(command, within(call)),
    values,
    /** Runs the app until the output has that many records, and stops it. */
    async runTo(count: number, app = 'shop.mjs') {
      const { seen, stop } = start(`run ${app} --session-timeout 30s`);
      await until(async () => {
        if (seen.code !== null) return;
        expect(seen.out).toContain('is running');
        expect((await values()).length).toBeGreaterThanOrEqual(count);
      });
      expect((await stop()).code, seen.out).toBe(0);
    },
  };
}
