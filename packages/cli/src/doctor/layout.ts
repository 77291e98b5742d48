import { messageOf } from '@rxactly/core/errors';
import { checkInternalSettings, checkInternalSize, wantedTopics } from '@rxactly/core/runtime/internal-topics';
import { inputCountOf, topicsReadBy } from '../cluster';
import { about, type Finding } from './finding';
import { namesOf, type Patient } from './patient';

/** The topics' presence, sizes and settings. The app would name only the first of these faults. */
export function checkLayout(patient: Patient): Finding[] {
  const { topics } = patient;
  const missing = namesOf(
    topics,
    ({ presence, role, config }) => presence === 'missing' && role !== 'kafka' && !config,
  );
  const isCompacted = ({ role, settings }: Patient['topics'][number]): unknown =>
    role === 'dead-letters' && settings['cleanup.policy']?.includes('compact');
  return [
    ...about(missing, {
      check: 'topics',
      level: 'error',
      message: 'These topics do not exist',
      remedy: 'Check the names, or create them: the app creates only its internal topics.',
    }),
    ...about(namesOf(topics, isCompacted), {
      check: 'topic-settings',
      level: 'warning',
      message: 'Compaction keeps only one dead letter per key',
      remedy: 'kafka-configs.sh --alter --topic TOPIC --add-config cleanup.policy=delete',
    }),
    ...checkInputSizes(patient),
    ...checkInternalTopics(patient),
  ];
}

function checkInputSizes({ plan, existing }: Patient): Finding[] {
  return plan.parts.flatMap((part): Finding[] => {
    const inputs = topicsReadBy(plan, part, existing);
    if (part.stores.length === 0 || new Set(inputs.map(({ partitions }) => partitions)).size < 2) return [];
    const sizes = inputs.map(({ name, partitions }) => `"${name}" has ${partitions}`).join(', ');
    const message = `Topics that feed the same state differ in their number of partitions, so equal keys would not meet: ${sizes}.`;
    return [
      {
        check: 'partitions',
        level: 'error',
        message,
        remedy: 'Put a named keyBy before the first stateful step, or give a table { repartition: true }.',
      },
    ];
  });
}

function checkInternalTopics({ plan, existing, topics }: Patient): Finding[] {
  const byName = new Map(existing.map((info) => [info.name, info]));
  // With an input missing the sizes are not known, but the settings can still be checked.
  const isSized = (part: (typeof plan.parts)[number]): boolean => topicsReadBy(plan, part, existing).length > 0;
  const countOf = inputCountOf(plan, existing);
  const knowsSizes = plan.parts.every(isSized);
  const wanted = wantedTopics(plan, (part) => (isSized(part) ? countOf(part) : 1), byName);
  return wanted.flatMap((topic) => {
    const info = byName.get(topic.name);
    if (!info) return [];
    const settings = topics.find(({ name }) => name === topic.name)?.settings ?? {};
    return [
      ...(knowsSizes ? refusalOf('partitions', () => checkInternalSize(topic, info)) : []),
      ...refusalOf('topic-settings', () => checkInternalSettings(topic, settings)),
    ];
  });
}

function refusalOf(check: Finding['check'], attempt: () => void): Finding[] {
  try {
    attempt();
    return [];
  } catch (error) {
    return [{ check, level: 'error', message: messageOf(error) }];
  }
}
