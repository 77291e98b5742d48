import { duration } from '../wording';
import type { Moment } from './history';
import { type Markup, markup } from './html';

export interface Chart {
  readonly id: string;
  readonly title: string;
  /** Each line's value at a moment, by the line's name. */
  readonly lines: (moment: Moment) => ReadonlyMap<string, number>;
  readonly format: (value: number) => string;
  /** The top of the scale is at least this. */
  readonly least: number;
}

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [400, 150, 46, 8, 130];
const SHORTEST_SPAN_MS = 60_000;
export const COLOURS = 6;

/** The lines with the highest peaks, over all the moments. */
export function chart({ id, title, lines, format, least }: Chart, moments: readonly Moment[]): Markup {
  const values = moments.map(lines);
  const peaks = new Map<string, number>();
  for (const [name, value] of values.flatMap((one) => [...one])) peaks.set(name, Math.max(peaks.get(name) ?? 0, value));
  const highest = [...peaks].sort((a, b) => b[1] - a[1]).slice(0, COLOURS);
  const names = highest.map(([name]) => name).sort();
  const top = roundUp(Math.max(least, highest[0]?.[1] ?? 0));
  const end = moments.at(-1)!.time;
  const spanMs = Math.max(SHORTEST_SPAN_MS, end - moments[0].time);
  const xOf = (time: number): string => (WIDTH - ((end - time) / spanMs) * (WIDTH - LEFT)).toFixed(1);
  const yOf = (value: number): string => (BOTTOM - (value / top) * (BOTTOM - TOP)).toFixed(1);

  const grid = [0, top / 2, top].map(
    (value) => markup`<line class="grid" x1="${LEFT}" x2="${WIDTH}" y1="${yOf(value)}" y2="${yOf(value)}"/>
      <text class="end" x="${LEFT - 6}" y="${yOf(value)}" dy="3">${value === 0 ? 0 : format(value)}</text>`,
  );
  const drawn = names.map((name, colour) => {
    const points = moments.map(({ time }, index) => `${xOf(time)},${yOf(values[index].get(name) ?? 0)}`).join(' ');
    return markup`<g class="c${colour}">
      <polygon points="${xOf(moments[0].time)},${BOTTOM} ${points} ${WIDTH},${BOTTOM}"/><polyline points="${points}"/></g>`;
  });
  const legend = names.map(
    (name, colour) =>
      markup`<li><i class="c${colour}"></i>${name} <b>${format(values.at(-1)!.get(name) ?? 0)}</b></li>`,
  );
  return markup`<section id="${id}" class="card chart" data-live><h2>${title}</h2>
    <svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${title}">${grid}${drawn}
      <text x="${LEFT}" y="${HEIGHT - 4}">${duration(spanMs)} ago</text>
      <text class="end" x="${WIDTH}" y="${HEIGHT - 4}">now</text></svg>
    <ul class="legend">${legend}</ul></section>`;
}

/** To a number whose half is round too. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].find((factor) => factor * unit >= value)! * unit;
}
