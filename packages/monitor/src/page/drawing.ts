import type { Status } from '@rxactly/core/app/status';
import type { DescribedStep } from '@rxactly/core/topology/description';
import { sum } from '../processes';
import { roughly, size } from '../wording';
import type { Moment } from './history';
import { type Markup, markup } from './html';
import { type Arrow, type Box, type PartLayout, shortened } from './layout';

/** Below this scale the text is too small, so the drawing scrolls. */
const LEAST_SCALE = 0.8;
const USUAL_ROOM = 1240;
const CHARACTER_WIDTH = 6.2;

/** The topology, with the rates at its topics and what its steps have counted. */
export function drawing(parts: readonly PartLayout[], statuses: readonly Status[], now: Moment): Markup {
  const widest = Math.max(...parts.map(({ width }) => width));
  const scale = Math.max(LEAST_SCALE, Math.min(1, USUAL_ROOM / widest));
  const rows = parts.map(
    ({ width, height, boxes, arrows }) =>
      markup`<svg viewBox="0 0 ${width} ${height}" width="${width * scale}" height="${height * scale}">
        ${arrows.map(arrow)}${boxes.map((one) => box(one, statuses, now))}</svg>`,
  );
  return markup`<section class="card"><h2>Topology</h2>
    <div class="scrolls"><div id="topology" data-live>${rows}</div></div></section>`;
}

function arrow({ points, label }: Arrow): Markup {
  const [from, to] = [points[0], points.at(-1)!];
  const curves = points.slice(1).map(({ x, y }, index) => {
    const before = points[index];
    const middle = (before.x + x) / 2;
    return `C${middle},${before.y} ${middle},${y} ${x},${y}`;
  });
  return markup`<path class="edge" d="M${from.x},${from.y} ${curves.join(' ')}"/>
    <path class="head" d="M${to.x},${to.y} l-7,-4 v8 z"/>
    ${label && markup`<text class="side" x="${label.x}" y="${label.y + 4}">${label.text}</text>`}`;
}

function box({ step, title, x, y, width, height }: Box, statuses: readonly Status[], now: Moment): Markup {
  const isTopic = step.type !== 'step';
  const kind = isTopic ? kindOfEnd(step) : step.kind === title ? 'step' : step.kind;
  const facts = [...flowOf(step, now), ...countsOf(step, statuses), ...stateOf(step, statuses)];
  const hasLetters = statuses.some(({ counters }) =>
    counters.some(({ step: label, name, value }) => label === step.label && name === 'dead_letters' && value > 0),
  );
  const room = Math.floor((width - 16) / CHARACTER_WIDTH);
  const fitting = facts.filter((_, index) => index === 0 || facts.slice(0, index + 1).join(' · ').length <= room);
  return markup`<g class="node ${isTopic ? 'topic' : 'step'} ${hasLetters && 'failing'}"
      transform="translate(${x - width / 2} ${y - height / 2})">
    <title>${[step.topic ?? step.label, ...facts].join('\n')}</title>
    <rect width="${width}" height="${height}" rx="${isTopic ? 16 : 6}"/>
    <text class="kind" x="12" y="18">${shortened(kind, room)}</text>
    <text class="title" x="12" y="36">${title}</text>
    <text class="facts" x="12" y="54">${shortened(fitting.join(' · '), room)}</text></g>`;
}

function kindOfEnd({ type, topic, kind }: DescribedStep): string {
  if (topic === undefined) return kind;
  return `${type === 'source' ? 'from' : 'to'} ${topic.endsWith('.repartition') ? 'repartition' : 'topic'}`;
}

function flowOf({ type, topic }: DescribedStep, now: Moment): string[] {
  if (topic === undefined) return [];
  if (type === 'sink') return [`${roughly(now.written.get(topic) ?? 0)}/s`];
  const pattern = /^\/(.*)\/(\w*)$/s.exec(topic);
  const matches = (name: string): boolean => (pattern ? new RegExp(pattern[1], pattern[2]).test(name) : name === topic);
  const total = (byTopic: Moment['read']): number => sum([...byTopic].map(([name, n]) => (matches(name) ? n : 0)));
  return [`${roughly(total(now.read))}/s`, `lag ${roughly(total(now.lag))}`];
}

function countsOf({ label }: DescribedStep, statuses: readonly Status[]): string[] {
  const own = statuses.flatMap(({ counters }) => counters.filter(({ step, value }) => step === label && value > 0));
  return [...new Set(own.map(({ name }) => name))].map((name) => {
    const total = sum(own.map((one) => (one.name === name ? one.value : 0)));
    return `${roughly(total)} ${name.replace(/^(duplicates)_dropped$/, '$1').replaceAll('_', ' ')}`;
  });
}

function stateOf({ stores }: DescribedStep, statuses: readonly Status[]): string[] {
  const own = statuses.flatMap((status) => status.stores.filter(({ store }) => stores.includes(store)));
  // What is cached is mostly on the disk too.
  const bytes = sum(own.map(({ diskBytes, memoryBytes }) => Math.max(diskBytes, memoryBytes)));
  return own.length > 0 ? [`${size(bytes)} of state`] : [];
}
