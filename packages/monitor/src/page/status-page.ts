import type { RunningApp } from '@rxactly/core/app/app';
import type { Status } from '@rxactly/core/app/status';
import { type Description, describePlan } from '@rxactly/core/topology/description';
import { reasonsNotReady, reasonsToRestart } from '../health';
import { processesOf, sum } from '../processes';
import { count, duration, roughly } from '../wording';
import { SCRIPT, STYLE } from './assets';
import { type Chart, chart } from './chart';
import { drawing } from './drawing';
import { History, type Moment, SAMPLE_MS } from './history';
import { type Content, Markup, markup } from './html';
import { layOut, type PartLayout } from './layout';
import { errorsTable, ownersCard, storesTable, tasksTable } from './tables';

interface Watched {
  readonly app: RunningApp;
  readonly description: Description;
  readonly history: History;
  parts?: PartLayout[];
}

const MOST_REASONS = 5;

/** It is drawn on the server, so the browser runs only a few lines that swap in the parts which have changed. */
export class StatusPage {
  private readonly watched: readonly Watched[];
  private readonly timer: NodeJS.Timeout;

  constructor(
    apps: readonly RunningApp[],
    private readonly stuckAfterMs: number,
  ) {
    this.watched = apps.map((app) => ({
      app,
      description: describePlan(app.instance.topicMap.plan),
      history: new History(),
    }));
    this.timer = setInterval(() => this.sample(), SAMPLE_MS).unref();
    this.sample();
  }

  /** The first app's, unless one is named. */
  render(name: string | undefined): string | undefined {
    const shown = this.watched.find(({ description }) => name === undefined || description.name === name);
    if (!shown) return undefined;
    const { app, description, history } = shown;
    const primary = app.status();
    const statuses = processesOf(primary).map(({ status }) => status);
    const now = history.moments.at(-1)!;
    const charts = chartsOf(description);
    return markup`<!doctype html><html lang="en"><head><meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
      <title>${primary.app} · rxactly</title><style>${new Markup(STYLE)}</style></head><body>
      <p id="offline" class="problem" role="alert" hidden>The app does not answer. This is the last that it said.</p>
      ${this.header(primary)}${tiles(statuses, now, charts[0])}
      ${drawing((shown.parts ??= layOut(description)), statuses, now)}
      <div class="charts">${charts.map((one) => chart(one, history.moments))}</div>
      <div class="columns">${tasksTable(statuses)}<div>${ownersCard(primary, statuses)}${storesTable(statuses)}</div></div>
      ${errorsTable(statuses, primary.time)}
      <footer>${['metrics', 'status.json', 'livez', 'readyz'].map((path) => markup`<a href="${path}">${path}</a>`)}</footer>
      <script>${new Markup(SCRIPT)}</script></body></html>`.source;
  }

  close(): void {
    clearInterval(this.timer);
  }

  private sample(): void {
    const statuses = this.watched.map(({ app }) => app.status());
    statuses.forEach((status, index) => this.watched[index].history.add(status));
    if (statuses.every(({ state }) => state === 'stopped' || state === 'failed')) this.close();
  }

  private header(status: Status): Markup {
    const { app, instance, state, workers } = status;
    const [toRestart, notReady] = [reasonsToRestart(status, this.stuckAfterMs), reasonsNotReady(status)];
    const probe = (name: string, { length }: readonly string[]): Markup =>
      markup`<span class="badge ${length === 0 ? 'running' : 'failed'}">${length > 0 && 'not '}${name}</span>`;
    const others = this.watched.map(({ description }) => description.name).filter((name) => name !== app);
    const reasons = [...new Set([...toRestart, ...notReady])].slice(0, MOST_REASONS);
    const blocked = processesOf(status)
      .flatMap((process) => process.status.tasks)
      .filter(({ inputs }) => inputs.some(({ blockedMs }) => blockedMs > 0));
    const which = blocked.length === 1 ? `Task ${blocked[0].id} is` : `${blocked.length} tasks are`;
    return markup`<div id="summary" data-live><header><span class="brand">rxactly</span><h1>${app}</h1>
      <span class="badge ${state}">${state}</span>${probe('live', toRestart)}${probe('ready', notReady)}
      <nav>${others.map((name) => markup`<a href="?app=${encodeURIComponent(name)}">${name}</a>`)}</nav>
      <span class="note">instance ${instance}${workers.length > 0 && `, ${workers.length + 1} processes`}</span></header>
      ${reasons.map((reason) => markup`<p class="problem ${!toRestart.includes(reason) && 'notice'}">${reason}</p>`)}
      ${blocked.length > 0 && markup`<p class="problem notice">${which} blocked by another producer's open transaction.</p>`}</div>`;
  }
}

function chartsOf({ topics }: Description): Chart[] {
  const internal = new Set(topics.filter(({ config }) => config).map(({ name }) => name));
  const external = (rates: Moment['read']): number => sum([...rates].map(([name, n]) => (internal.has(name) ? 0 : n)));
  const flow = ({ read, written }: Moment): Map<string, number> =>
    new Map(Object.entries({ in: external(read), out: external(written) }));
  return [
    { id: 'rates', title: 'Records per second', lines: flow, format: roughly, least: 2 },
    { id: 'lag', title: 'Lag in records', lines: ({ lag }) => lag, format: roughly, least: 10 },
    { id: 'age', title: 'Lag in time', lines: ({ lagMs }) => lagMs, format: duration, least: 1000 },
  ];
}

function tiles(statuses: readonly Status[], now: Moment, rates: Chart): Markup {
  const total = (read: (status: Status) => number): number => sum(statuses.map(read));
  const letters = total(({ counters }) =>
    sum(counters.map(({ name, value }) => (name === 'dead_letters' ? value : 0))),
  );
  const lagMs = [...now.lagMs.values()].reduce((a, b) => Math.max(a, b), 0);
  const flow = rates.lines(now);
  const tile = (name: string, value: Content, unit = '', isBad = false): Markup =>
    markup`<div class="card ${isBad && 'bad'}"><dt>${name}</dt><dd>${value}<small>${unit}</small></dd></div>`;
  return markup`<dl id="tiles" class="tiles" data-live>${[
    tile('In', roughly(flow.get('in')!), '/s'),
    tile('Out', roughly(flow.get('out')!), '/s'),
    tile('Lag', roughly(sum(now.lag.values())), ' records'),
    tile('Oldest', lagMs > 0 ? duration(lagMs) : '–'),
    tile('Commit', now.commitMs === undefined ? '–' : duration(now.commitMs)),
    tile('Dead letters', count(letters), '', letters > 0),
    tile('Recoveries', count(total(({ recoveries }) => recoveries))),
    tile('Rebalances', count(statuses[0].rebalances)),
  ]}</dl>`;
}
