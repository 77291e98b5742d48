import type { Topic } from '@rxactly/core/topology/topic';
import type { Plan } from '@rxactly/core/topology/plan';
import type { Topology } from '@rxactly/core/topology/topology';
import { forbidRun } from '@rxactly/kafka/run';
import { UsageError } from './failure';
import { type Exports, loadModule } from './modules';

/** What a user's file exports. */
export interface AppFile {
  readonly path: string;
  /** Only the one that `--topology` names, if it is given. */
  readonly topologies: readonly Topology<unknown>[];
  readonly topics: readonly Topic[];
  readonly deps: unknown;
}

export async function loadAppFile(
  path: string,
  { topology: wanted }: { readonly topology?: string },
): Promise<AppFile> {
  forbidRun(
    `${path} calls run(), which would start the app whatever the command. Let it only export its topologies, and move ` +
      'the call to another file.',
  );
  const exports = await loadModule(path);
  // The default export may be a list or an object of them, as `module.exports` is.
  const inner = typeof exports.default === 'object' ? (exports.default as Exports | null) : undefined;
  const values = [...new Set([...Object.values(exports), ...Object.values(inner ?? {})])];
  const all = values.filter(isTopology).sort((a, b) => a.name.localeCompare(b.name, 'en'));
  const names = all.map(({ name }) => name);
  const twin = names.find((name, index) => names.indexOf(name) !== index);
  if (twin) throw new UsageError(`${path} exports two topologies that are both named "${twin}".`);
  if (wanted !== undefined && !names.includes(wanted))
    throw new UsageError(`${path} exports no topology "${wanted}". It has ${listed(names)}.`);
  const topologies = all.filter(({ name }) => name === (wanted ?? name));
  return { path, topologies, topics: values.filter(isTopic), deps: exports.deps ?? inner?.deps };
}

export function topologiesOf({ path, topologies }: AppFile): readonly Topology<unknown>[] {
  if (topologies.length > 0) return topologies;
  throw new UsageError(`${path} exports no topology. Export one, as in: export const app = topology('app', ...).`);
}

/** Made without `deps`, so their handlers cannot run. */
export function plansOf(file: AppFile): Plan[] {
  return topologiesOf(file).map((topology) => topology.plan());
}

export function onlyTopologyOf(file: AppFile): Topology<unknown> {
  const topologies = topologiesOf(file);
  if (topologies.length === 1) return topologies[0];
  const names = listed(topologies.map(({ name }) => name));
  throw new UsageError(`${file.path} exports ${names}. Choose one with --topology.`);
}

/** A function is called only now, so that the commands which run no handler open no connection of the app's. */
export async function depsOf(file: AppFile, config: { readonly deps?: unknown }): Promise<unknown> {
  const deps = config.deps ?? file.deps;
  return typeof deps === 'function' ? await (deps as () => unknown)() : deps;
}

export function listed(names: readonly string[]): string {
  return names.map((name) => `"${name}"`).join(', ') || 'none';
}

function isTopology(value: unknown): value is Topology<unknown> {
  const candidate = value as Partial<Topology> | undefined;
  return typeof candidate?.plan === 'function' && typeof candidate.name === 'string';
}

function isTopic(value: unknown): value is Topic {
  const candidate = value as Partial<Topic> | undefined;
  return typeof candidate?.value?.decode === 'function' && typeof candidate.name === 'string';
}
