import { randomUUID } from 'node:crypto';
import { isLogError } from '@rxactly/core/log/index';
import { TRANSACTION_TIMEOUT_MS } from '@rxactly/core/runtime/platform';
import type { Acl, AclOperation } from '@rxactly/core/topology/acls';
import { about, type Finding } from './finding';
import type { ExaminedTopic, Patient } from './patient';

const GRANT = 'rxactly describe --acls User:NAME prints the commands that grant all that the app needs.';

/** Compares what the brokers allow this user with the app's ACLs, and looks at who else is in its group. */
export async function checkAccess(patient: Patient): Promise<Finding[]> {
  const lacking: { operation: AclOperation; topic: ExaminedTopic }[] = [];
  for (const topic of patient.topics.filter(({ role }) => role !== 'kafka'))
    for (const operation of await lackingOn(topic, patient)) lacking.push({ operation, topic });
  const byOperation = [...new Set(lacking.map(({ operation }) => operation))].flatMap((operation) => {
    const places = lacking.filter((one) => one.operation === operation).map(({ topic }) => topic);
    const isVital = places.some((topic) => !isDispensable(operation, topic));
    return about(
      places.map(({ name }) => name),
      denial(`${operation} on these topics`, isVital ? 'error' : 'warning'),
    );
  });
  return [...byOperation, ...(await Promise.all([checkGroup(patient), checkTransactions(patient)])).flat()];
}

async function lackingOn(
  { name, presence, allowed }: ExaminedTopic,
  { description, cluster }: Patient,
): Promise<AclOperation[]> {
  const covers = (acl: Acl): boolean =>
    acl.resource === 'topic' && (acl.match === 'prefixed' ? name.startsWith(acl.name) : [name, '*'].includes(acl.name));
  const needed = new Set(description.acls.filter(covers).flatMap(({ operations }) => operations));
  // Each of these would include Describe. Of the others, a hidden topic tells nothing.
  if (presence === 'hidden') return [...needed].filter((operation) => ['Read', 'Write', 'Delete'].includes(operation));
  if (presence === 'present' || (needed.has('Create') && (await cluster.inspect.mayCreate(name))))
    needed.delete('Create');
  if (needed.has('Read') || needed.has('Write')) needed.delete('Describe');
  return allowed ? [...needed].filter((operation) => !allowed.includes(operation)) : [];
}

/** The app then runs, but assumes an output's settings, or leaves records that are done on the brokers' disks. */
function isDispensable(operation: AclOperation, { config }: ExaminedTopic): boolean {
  return operation === 'Delete' || (operation === 'DescribeConfigs' && !config);
}

async function checkGroup({ plan: { name }, cluster }: Patient): Promise<Finding[]> {
  const denied = [denial(`Read on group "${name}".`)];
  try {
    const { allowed, protocol, members } = await cluster.inspect.group(name);
    if (allowed && !allowed.includes('Read')) return denied;
    if (members.length === 0 || protocol === '' || protocol === 'rxactly') return [];
    const message = `Group "${name}" is in use by another kind of consumer (${members[0].name}, with the assignor ${protocol}).`;
    return [
      { check: 'group', level: 'error', message, remedy: 'Stop that consumer, or give the topology another name.' },
    ];
  } catch (error) {
    if (isLogError(error, 'denied')) return denied;
    if (isLogError(error, 'unavailable')) return [{ check: 'group', level: 'error', message: error.message }];
    throw error;
  }
}

/** Kafka tells of Write on a transactional id only by giving out an epoch. This id is nobody's, and writes nothing. */
async function checkTransactions({ plan: { name }, cluster }: Patient): Promise<Finding[]> {
  try {
    await cluster.log.producer(`${name}.doctor-${randomUUID()}`, TRANSACTION_TIMEOUT_MS);
    return [];
  } catch (error) {
    if (isLogError(error, 'denied')) return [denial(`Write on the transactional ids that begin with "${name}.".`)];
    if (isLogError(error, 'unavailable', 'unusable'))
      return [{ check: 'start-up', level: 'error', message: error.message }];
    throw error;
  }
}

function denial(what: string, level: Finding['level'] = 'error'): Finding {
  return { check: 'permissions', level, message: `This user lacks ${what}`, remedy: GRANT };
}
