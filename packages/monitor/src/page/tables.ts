import type { Activity, Status, TaskStatus } from '@rxactly/core/app/status';
import { sum } from '../processes';
import { count, duration, size } from '../wording';
import { COLOURS } from './chart';
import { type Content, type Markup, markup } from './html';

const MOST_TASKS = 100;
const MOST_ERRORS = 20;
const SLOW_MS = 5000;
/** Those that need attention come first. */
const URGENCY: readonly Activity[] = ['blocked', 'paused', 'restoring'];

export function tasksTable(statuses: readonly Status[]): Markup {
  const urgencyOf = ({ activity, stalledMs }: TaskStatus): number =>
    Number(URGENCY.includes(activity) || stalledMs >= SLOW_MS);
  const all = statuses
    .flatMap(({ instance, tasks }) => tasks.map((task) => ({ ...task, instance })))
    .sort((a, b) => urgencyOf(b) - urgencyOf(a) || a.id.localeCompare(b.id, 'en', { numeric: true }));
  const rows = all.slice(0, MOST_TASKS).map((task) => {
    const lagMs = Math.max(0, ...task.inputs.map((input) => input.lagMs));
    const activity = task.activity === 'working' && task.stalledMs >= SLOW_MS ? 'stalled' : task.activity;
    return markup`<tr><td class="name" title="${task.id}">${task.id}</td><td class="name">${shortName(task.instance)}</td>
      <td><span class="badge ${activity}">${activity}</span></td>
      <td class="number">${count(sum(task.inputs.map(({ lag }) => lag)))}</td>
      <td class="number">${lagMs > 0 ? duration(lagMs) : '–'}</td><td class="detail">${detailsOf(task)}</td></tr>`;
  });
  const table = markup`<table><thead><tr><th>Task</th><th>Owner</th><th>Activity</th>
    <th class="number">Lag</th><th class="number">Oldest</th><th></th></tr></thead><tbody>${rows}</tbody></table>`;
  return card('tasks', 'Tasks', [
    all.length > 0 ? table : note('This instance has no tasks.'),
    all.length > MOST_TASKS && note(`${count(all.length - MOST_TASKS)} more are in status.json.`),
  ]);
}

function detailsOf({ restoring, inputs, activity, stalledMs, waitingIn, recordsToRetry }: TaskStatus): Content[] {
  const blocked = inputs.filter(({ blockedMs }) => blockedMs > 0);
  const step = waitingIn.length > 0 ? `, in step ${waitingIn.join(' or ')}` : '';
  const lines = [
    ...restoring.map(
      ({ store, offset, endOffset }) =>
        markup`<progress max="${endOffset || 1}" value="${endOffset ? offset : 1}"></progress>
          ${store}: ${count(offset)} of ${count(endOffset)}`,
    ),
    ...blocked.map(
      ({ topic, blockedMs, blockedOffsets }) =>
        `Another producer's open transaction has held ${inputs.length > 1 ? `${topic}, with ` : ''}` +
        `${count(blockedOffsets)} offsets for ${duration(blockedMs)}`,
    ),
    stalledMs >= SLOW_MS && `No progress for ${duration(stalledMs)}${step}`,
    activity === 'paused' && recordsToRetry === 0 && 'Waits out an outage',
    recordsToRetry > 0 && `${count(recordsToRetry)} to retry`,
  ];
  return lines.map((line) => line !== false && markup`<div>${line}</div>`);
}

/** The whole group, as the last rebalance left it. */
export function ownersCard({ group: { members, owners } }: Status, local: readonly Status[]): Markup {
  const sorted = members.toSorted((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const colourOf = (name: string | undefined): string => (name ? `c${sorted.indexOf(name) % COLOURS}` : 'nobody');
  const topics = Object.entries(owners).map(([topic, indexes]) => {
    const cells = indexes.map((index, partition) => {
      const owner = members[index] as string | undefined;
      return markup`<span class="${colourOf(owner)}" title="${owner ?? 'being handed over'}">${partition}</span>`;
    });
    return markup`<h3>${topic}</h3><div class="cells">${cells}</div>`;
  });
  const legend = sorted.map((name) => {
    const isHere = local.some(({ instance }) => instance === name);
    return markup`<li><i class="${colourOf(name)}"></i>${shortName(name)}${isHere && markup` <b>here</b>`}</li>`;
  });
  const content = [topics, markup`<ul class="legend">${legend}</ul>`];
  return card('owners', 'Owners', members.length > 0 ? content : note('This instance is not in the group now.'));
}

export function storesTable(statuses: readonly Status[]): Content {
  const all = statuses.flatMap(({ stores }) => stores);
  const rows = [...new Set(all.map(({ store }) => store))].map((name) => {
    const own = all.filter(({ store }) => store === name);
    return markup`<tr><td class="name" title="${name}">${name}</td><td class="number">${size(sum(own.map((one) => one.diskBytes)))}</td>
      <td class="number">${size(sum(own.map((one) => one.memoryBytes)))}</td></tr>`;
  });
  const table = markup`<table><thead><tr><th>Store</th><th class="number">On disk</th><th class="number">In memory</th>
    </tr></thead><tbody>${rows}</tbody></table>`;
  return rows.length > 0 && card('stores', 'State', table);
}

export function errorsTable(statuses: readonly Status[], now: number): Markup {
  const rows = statuses
    .flatMap(({ instance, errors }) => errors.map((error) => ({ ...error, instance })))
    .sort((a, b) => b.time - a.time)
    .slice(0, MOST_ERRORS)
    .map(
      ({ time, level, message, count: times, instance }) =>
        markup`<tr><td class="when" title="${new Date(time).toISOString()}">
          ${now - time < 1000 ? 'just now' : `${duration(Math.round((now - time) / 1000) * 1000)} ago`}</td>
          ${statuses.length > 1 && markup`<td class="when">${shortName(instance)}</td>`}
          <td class="message ${level}">${message}</td><td class="number">${times > 1 && `×${count(times)}`}</td></tr>`,
    );
  return card(
    'errors',
    'Recent errors',
    rows.length > 0 ? markup`<table><tbody>${rows}</tbody></table>` : note('None.'),
  );
}

/** An instance with no name goes by a UUID, whose start is enough to tell it by. */
function shortName(instance: string): string {
  return instance.replace(/^([\da-f]{8})-[\da-f-]{27}/, '$1');
}

function card(id: string, title: string, content: Content): Markup {
  return markup`<section class="card"><h2>${title}</h2>
    <div class="scrolls"><div id="${id}" data-live>${content}</div></div></section>`;
}

function note(text: string): Markup {
  return markup`<p class="note">${text}</p>`;
}
