import { EmbeddedLog } from '@rxactly/core/embedded/embedded-log';
import { EmbeddedProducer } from '@rxactly/core/embedded/embedded-producer';
import { GroupCoordinator } from '@rxactly/core/embedded/group-coordinator';
import { GroupOffsets } from '@rxactly/core/embedded/group-offsets';
import { Partition } from '@rxactly/core/embedded/partition';
import type { CommittedOffset } from '@rxactly/core/log/index';

/** Replaces a method or getter, and gives what puts it back. A spy would keep every call's arguments. */
function replace(owner: object, name: string, replacement: PropertyDescriptor) {
  const original = Object.getOwnPropertyDescriptor(owner, name)!;
  Object.defineProperty(owner, name, replacement);
  return () => void Object.defineProperty(owner, name, original);
}

/** Each takes one safeguard out of the log, and leaves the runtime as it is. */
export const weakenings = {
  'generation fencing': () => replace(GroupCoordinator.prototype, 'checkCommit', { value() {} }),

  'the stable offset fetch': () => replace(GroupOffsets.prototype, 'stable', { value: GroupOffsets.prototype.current }),

  // The runtime never learns of an unanswered request, so it begins the next transaction in the same epoch.
  'the epoch bump': () => replace(EmbeddedProducer.prototype, 'isSpent', { get: () => false }),

  // A client goes on from the offsets that it sent last, also if their transaction was aborted.
  'the rewind'() {
    const { producer, group } = EmbeddedLog.prototype;
    const sentBy = new WeakMap<EmbeddedLog, CommittedOffset[]>();
    const undos = [
      replace(EmbeddedLog.prototype, 'producer', {
        async value(this: EmbeddedLog, id: string, timeoutMs: number) {
          const opened = await producer.call(this, id, timeoutMs);
          const send = opened.sendOffsets.bind(opened);
          opened.sendOffsets = (groupId, membership, offsets) => {
            sentBy.set(this, [...offsets]);
            return send(groupId, membership, offsets);
          };
          return opened;
        },
      }),
      replace(EmbeddedLog.prototype, 'group', {
        value(this: EmbeddedLog, groupId: string) {
          const real = group.call(this, groupId);
          const ahead = (of?: CommittedOffset) =>
            sentBy
              .get(this)
              ?.find(
                (sent) => sent.topic === of?.topic && sent.partition === of.partition && sent.offset > of.offset,
              ) ?? of;
          return {
            ...real,
            committedOffsets: async (partitions) => (await real.committedOffsets(partitions)).map(ahead),
          };
        },
      }),
    ];
    return () => undos.forEach((undo) => undo());
  },

  'the filter for aborted records'() {
    const { writeMarker } = Partition.prototype;
    return replace(Partition.prototype, 'writeMarker', {
      value(this: Partition, producerId: number, outcome: 'commit' | 'abort') {
        writeMarker.call(this, producerId, this.topic === 'input' ? 'commit' : outcome);
      },
    });
  },
};
