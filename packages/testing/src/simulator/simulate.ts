import { checkTopology } from '@rxactly/core/app/start-app';
import { ConfigError, messageOf, RxactlyError } from '@rxactly/core/errors';
import { checkCount, checkFunction, checkOptionNames } from '@rxactly/core/options';
import { toMillis } from '@rxactly/core/time/duration';
import type { Topology } from '@rxactly/core/topology/topology';
import { compareWithCalm } from './compare';
import { OPTION_NAMES, type SimulateOptions } from './options';
import { Run } from './run';

export interface SimulationReport {
  readonly seeds: number;
  /** How often each kind of fault struck. */
  readonly faults: Readonly<Record<string, number>>;
}

/** A run went wrong. What was wrong is the `cause`. */
export class SimulationError extends RxactlyError {
  override name = 'SimulationError';

  constructor(
    readonly seed: number,
    /** The run's faults and warnings, each with its time. */
    readonly events: readonly string[],
    cause: unknown,
  ) {
    super(`Seed ${seed} failed: ${messageOf(cause)}\nReplay it with { seeds: [${seed}], trace: console.log }.`, {
      cause,
    });
  }
}

type WithDeps<Deps> = undefined extends Deps ? unknown : Required<Pick<SimulateOptions<Deps>, 'deps'>>;

/**
 * Runs a topology on several instances through crashes, pauses, rebalances and lost or late requests, once per seed,
 * and checks the outcome. It rejects with a `SimulationError` at the first seed that fails.
 *
 * @example
 * await simulate(ledger, {
 *   input: ({ send, random }) => {
 *     for (let id = 0; id < 50; id++) send(payments, { key: random.pick(['a', 'b']), value: { id, cents: 100 } });
 *   },
 * });
 */
export async function simulate<Deps>(
  topology: Topology<Deps>,
  options: SimulateOptions<NoInfer<Deps>> & WithDeps<NoInfer<Deps>>,
): Promise<SimulationReport> {
  const plan = checkTopology(topology).plan();
  const seeds = checkOptions(options);
  const faults: Record<string, number> = {};
  for (const seed of seeds) {
    const run = new Run(topology, options, seed);
    try {
      const outcome = await run.play('stormy');
      if (options.check) await options.check(outcome);
      else {
        const calm = new Run(topology, { ...options, trace: undefined }, seed);
        compareWithCalm(plan, { run, outcome }, { run: calm, outcome: await calm.play('calm') });
      }
    } catch (cause) {
      throw new SimulationError(seed, run.journal.lines, cause);
    }
    for (const [kind, count] of Object.entries(run.journal.faults)) faults[kind] = (faults[kind] ?? 0) + count;
  }
  return { seeds: seeds.length, faults };
}

/** Gives the seeds. */
function checkOptions(options: SimulateOptions<unknown>): number[] {
  checkOptionNames('simulate()', options, OPTION_NAMES);
  const { input, check, deps, trace, seeds = 100, instances = 1, runFor = 0 } = options;
  checkFunction('The input of simulate()', input);
  for (const [name, value] of Object.entries({ check, deps, trace })) {
    if (value !== undefined) checkFunction(`The ${name} of simulate()`, value);
  }
  checkCount('instances', instances);
  toMillis(runFor, 'runFor');
  if (typeof seeds !== 'object') return Array.from({ length: checkCount('seeds', seeds) }, (_, index) => index + 1);
  const chosen = Array.from(seeds, (seed) => checkCount('A seed', seed, 0));
  if (chosen.length === 0) throw new ConfigError('simulate() needs at least one seed.');
  return chosen;
}
