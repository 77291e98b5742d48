import type { Acl, AclOperation } from '@rxactly/core/topology/acls';
import { describePlan } from '@rxactly/core/topology/description';
import { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } from 'kafkajs';
import type { Topology } from 'rxactly';
import { expect } from 'vitest';
import { openAdmin } from '../scene';
import { GUESTS, type SecuredKafka } from './secured-kafka';

/** One operation on one resource. */
export interface Grant extends Omit<Acl, 'operations'> {
  operation: AclOperation;
}

const constant = (name: string) => name.replace(/-|(?<=[a-z])(?=[A-Z])/g, '_').toUpperCase() as never;
const unusedGuests = [...GUESTS];

/** What `describe` prints. */
export function grantsFor(topology: Topology): Grant[] {
  return describePlan(topology.plan()).acls.flatMap(({ operations, ...resource }) =>
    operations.map((operation) => ({ ...resource, operation })),
  );
}

/** The config of a new user, who has these permissions and no others. */
export async function userWith({ as, directBrokers }: SecuredKafka, grants: readonly Grant[]) {
  const user = unusedGuests.pop()!;
  const admin = await openAdmin(directBrokers);
  const who = { principal: `User:${user}`, host: '*', permissionType: AclPermissionTypes.ALLOW };
  const acl = grants.map(({ resource, name, match, operation }) => ({
    ...who,
    resourceType: AclResourceTypes[constant(resource)] as unknown as AclResourceTypes,
    resourceName: name,
    resourcePatternType: ResourcePatternTypes[constant(match)] as unknown as ResourcePatternTypes,
    operation: AclOperationTypes[constant(operation)] as unknown as AclOperationTypes,
  }));
  if (acl.length > 0) await admin.createAcls({ acl });
  const anything = {
    resourceType: AclResourceTypes.ANY,
    resourcePatternType: ResourcePatternTypes.ANY,
    operation: AclOperationTypes.ANY,
  };
  const known = async () => (await admin.describeAcls({ ...who, ...anything })).resources.flatMap(({ acls }) => acls);
  await expect.poll(known, { timeout: 30_000 }).toHaveLength(acl.length);
  return as(user);
}
