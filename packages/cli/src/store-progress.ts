import { decodeBuffer } from '@rxactly/core/codecs/index';
import type { Log, TopicInfo, TopicPartition } from '@rxactly/core/log/index';
import { type Progress, PROGRESS_KEY } from '@rxactly/core/state/progress';
import { stateCodec } from '@rxactly/core/state/state-codec';
import { changelogTopic } from '@rxactly/core/topology/plan';
import { lastRecords } from './records/read-topic';

export interface StoreProgress extends Progress {
  readonly store: string;
  readonly changelog: TopicPartition;
}

/** How far each store that has data has counted its inputs. Every commit writes that, so it lies near the changelog's end. */
export async function progressOf(
  log: Log,
  app: string,
  stores: readonly string[],
  partition: number,
  existing: readonly TopicInfo[],
): Promise<StoreProgress[]> {
  const found: StoreProgress[] = [];
  for (const store of stores) {
    const changelog = { topic: changelogTopic(app, store), partition };
    const info = existing.find(({ name, partitions }) => name === changelog.topic && partition < partitions);
    if (!info) continue;
    const [[start], [end]] = await Promise.all([
      log.offsets([changelog], 'earliest'),
      log.offsets([changelog], 'stable'),
    ]);
    const [record] = await lastRecords(
      log,
      { ...changelog, info, start, end },
      1,
      ({ key }) => !!key?.equals(PROGRESS_KEY),
    );
    if (record?.value) found.push({ ...decodeBuffer(stateCodec<Progress>(), record.value), store, changelog });
  }
  return found;
}
