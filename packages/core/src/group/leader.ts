import { createHash } from 'node:crypto';
import type { MemberAssignment, MemberSubscription } from '../log';
import { assign } from './assignor';
import { decodeSubscription, encodeAssignment, type Subscription } from './protocol';

export function basisOf({ groups, partitionCounts, peer, standbys }: Subscription): string {
  const facts = JSON.stringify([groups, partitionCounts, peer.address ?? null, standbys]);
  return createHash('sha256').update(facts).digest('base64url').slice(0, 16);
}

/** The leader's answer to each member. */
export function assignmentsFor(encoded: ReadonlyMap<string, MemberSubscription>): Map<string, MemberAssignment> {
  const reports = new Map([...encoded].map(([memberId, one]) => [memberId, decodeSubscription(one)]));
  const members = [...reports.values()];
  const partitionCounts = new Map<string, number>();
  for (const [topic, count] of members.flatMap((member) => Object.entries(member.partitionCounts))) {
    partitionCounts.set(topic, Math.max(count, partitionCounts.get(topic) ?? 0));
  }
  const standbys = Math.max(...members.map((member) => member.standbys));
  const { shares, isHandoverPending } = assign({ reports, partitionCounts, standbys });

  const peers = members.map((member) => member.peer);
  const departed = new Set(members.flatMap((member) => member.knownIds));
  for (const { transactionalId } of peers) departed.delete(transactionalId);
  const firstTopics = members.flatMap(({ groups }) => groups.flatMap(({ topics }) => topics.slice(0, 1)));
  const owners = new Map(
    [...new Set(firstTopics)].map((topic) => [topic, Array<number>(partitionCounts.get(topic)!).fill(-1)]),
  );
  [...reports.keys()].forEach((memberId, index) => {
    for (const { topic, partition } of shares.get(memberId)!.active) owners.get(topic)?.splice(partition, 1, index);
  });

  const common = { isHandoverPending, peers, departedIds: [...departed], owners: Object.fromEntries(owners) };
  return new Map(
    [...reports].map(([memberId, report]) => [
      memberId,
      encodeAssignment({ ...shares.get(memberId)!, ...common, basis: basisOf(report), attempt: report.attempt }),
    ]),
  );
}
