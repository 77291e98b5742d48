import { listed } from '../app-file';
import { table } from '../table';
import type { Move, ResetPlan } from './plan';

/** The plan as people and scripts see it. */
export interface Summary {
  readonly topology: string;
  readonly offsets: readonly Pick<Move, 'topic' | 'partition' | 'from' | 'to'>[];
  readonly emptied: readonly string[];
  readonly deleted: readonly string[];
  readonly databases: readonly { readonly system: string; readonly name: string }[];
  readonly effects: readonly string[];
}

export function summaryOf(plan: ResetPlan): Summary {
  const { app, moves, wipes } = plan;
  return {
    topology: app.name,
    offsets: moves.map(({ topic, partition, from, to }) => ({ topic, partition, from, to })),
    emptied: wipes.filter(({ wanted }) => wanted).map(({ topic }) => topic),
    deleted: wipes.filter(({ wanted }) => !wanted).map(({ topic }) => topic),
    databases: [
      ...new Map(plan.databases.externals.map(({ system, name }) => [`${system} ${name}`, { system, name }])).values(),
    ],
    effects: effectsOf(plan),
  };
}

export function summaryText({ topology, offsets, emptied, deleted, databases, effects }: Summary): string {
  const rows = offsets.map(({ topic, partition, from, to }) => {
    const change =
      from === null ? '' : to === from ? 'stays' : `${Math.abs(to - from)} ${to < from ? 'back' : 'ahead'}`;
    return [topic, partition, from ?? '-', to, change];
  });
  return [
    `The plan for "${topology}":\n`,
    `${table(['TOPIC', 'PARTITION>', 'FROM>', 'TO>', 'CHANGE'], rows)}\n`,
    ...(emptied.length > 0 ? [`- These topics are emptied: ${listed(emptied)}.`] : []),
    ...(deleted.length > 0 ? [`- These topics belong to no step, and are deleted: ${listed(deleted)}.`] : []),
    ...databases.map(({ system, name }) => `- "${name}" forgets its position in ${system}. Its rows stay as they are.`),
    ...effects.map((effect) => `- ${effect}`),
  ].join('\n');
}

function effectsOf({ app, keepsState, moves, wipes, databases }: ResetPlan): string[] {
  const hasState = app.parts.some(({ stores }) => stores.length > 0);
  const goesBack = moves.some(({ from, to }) => from !== null && to < from);
  const calls = app.relays.some(({ reader }) =>
    reader.nodes.some((node) => node.type === 'step' && node.definition.async),
  );
  const effects: [boolean, string][] = [
    [hasState && keepsState, 'State is kept.'],
    [hasState && !keepsState, 'All state is deleted, with its timers and the records that wait for a retry.'],
    [
      hasState && !keepsState && moves.some(({ to }) => to > 0),
      'State is rebuilt only from the offsets above, and will not count the records before them.',
    ],
    [!keepsState && app.relays.length > 0 && wipes.length > 0, 'Records that wait in a repartition topic are dropped.'],
    [
      goesBack,
      'Outputs are not taken back. Records that are read again write their outputs and make their calls again.',
    ],
    [
      goesBack && calls,
      'Calls behind a repartition get NEW idempotency keys, so the services cannot tell that they are repeats.',
    ],
    [
      goesBack && app.parts.some(({ sink }) => sink),
      'Database sinks write the records that are read again a second time.',
    ],
    [databases.outboxes.length > 0, 'Outboxes keep their rows, and publish all that are not known to be published.'],
    [moves.some(({ from, to }) => from !== null && to > from), 'Records that are skipped are never processed.'],
    [
      moves.some(({ from }) => from === null),
      'Where the group has no offset, it is not known which records are done. Any that are read again count again.',
    ],
  ];
  return effects.filter(([applies]) => applies).map(([, effect]) => effect);
}
