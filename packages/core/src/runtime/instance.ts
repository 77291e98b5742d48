import { ConfigError, messageOf, RxactlyError } from '../errors';
import { GroupMember } from '../group/member';
import { partitionKey } from '../group/protocol';
import { type CommittedOffset, isLogError, type Log, type LogGroup } from '../log';
import type { Destinations } from '../output/destinations';
import { Policies } from '../policies/policies';
import { sharedAbortController } from '../abort-controller';
import type { LocalState } from '../state/task-state';
import type { TaskSpec } from '../task/task-host';
import { type Clock, within } from '../time/clock';
import { Copies } from './copies';
import { Meters } from './meters';
import { Fences } from './fences';
import { type Platform, TRANSACTION_TIMEOUT_MS } from './platform';
import type { Counts, Runtime } from './runtime';
import type { AppSettings } from './settings';
import { StallGuard } from './stall-guard';
import { Term } from './term';
import type { TopicMap } from './topic-map';
import { Trouble } from './trouble';
import { Upkeep } from './upkeep';

export type AppState = 'starting' | 'restoring' | 'running' | 'recovering' | 'stopping' | 'stopped' | 'failed';

export interface InstanceEvents {
  onState(state: AppState): void;
  /** An error that the instance gets over by itself. */
  onTrouble(error: unknown): void;
  /** The instance has to be stopped. */
  onFatal(error: unknown): void;
}

/** One member of an app: it holds one term after another, until it is stopped. */
export class Instance implements Runtime {
  readonly app: string;
  readonly log: Log;
  readonly clock: Clock;
  readonly choreClock: Clock;
  readonly group: LogGroup;
  readonly transactionalId: string;
  readonly member: GroupMember;
  readonly copies: Copies | undefined;
  readonly policies: Policies;
  readonly trouble: Trouble;
  readonly guard: StallGuard;
  readonly upkeep: Upkeep;
  readonly fences: Fences;
  readonly signal: AbortSignal;
  readonly counts: Counts = { inputs: 0, commits: 0, recoveries: 0, rebalances: 0 };
  readonly meters = new Meters();
  term: Term | undefined;
  private isHalted = false;
  /** A term ended within a transaction, which no new epoch has ended yet. */
  private hasLeftTransaction = false;
  private readonly stopping = sharedAbortController();

  constructor(
    platform: Platform,
    readonly settings: AppSettings,
    readonly topicMap: TopicMap,
    readonly destinations: Destinations,
    local: LocalState | undefined,
    private readonly events: InstanceEvents,
  ) {
    const { log, clock } = platform;
    const { instance, address, standbys, logger } = settings;
    const fail = (error: unknown): void => this.fail(error);
    this.app = topicMap.plan.name;
    this.log = log;
    this.clock = clock;
    this.choreClock = platform.choreClock ?? clock;
    this.signal = this.stopping.signal;
    this.group = log.group(this.app);
    this.transactionalId = `${this.app}.${instance ?? platform.id}`;
    this.trouble = new Trouble(clock, logger, (error) => events.onTrouble(error));
    this.policies = new Policies();
    this.copies = local && new Copies(local, { trouble: this.trouble, fail, onCaughtUp: () => this.askForWarmTasks() });
    this.guard = new StallGuard(clock, logger, settings.sessionTimeout, () => this.member.rejoin());
    this.upkeep = new Upkeep(this, () => this.term);
    this.fences = new Fences(this);
    this.member = new GroupMember(this.group, this.choreClock, {
      instanceId: instance,
      sessionTimeoutMs: () => this.guard.sessionTimeoutMs,
      describe: () => {
        const held = [...(this.member.assignment?.active ?? []), ...(this.term?.partitions ?? [])];
        return {
          peer: { transactionalId: this.transactionalId, instance, address },
          groups: topicMap.groups,
          partitionCounts: topicMap.partitionCounts,
          owned: [
            ...new Map(
              held.map(({ topic, partition }) => [partitionKey({ topic, partition }), { topic, partition }]),
            ).values(),
          ],
          copies: this.copies?.report() ?? [],
          standbys,
        };
      },
      onAssignment: () => this.onAssignment(),
      onLost: (error) => this.term?.drop(error),
      onTrouble: (error) => this.trouble.endure(error, 'Keeping up group membership'),
      onFatal: (error) => {
        this.term?.drop(error);
        fail(error);
      },
    });
  }

  start(): void {
    this.member.start();
    this.upkeep.start();
    this.fences.start();
    this.holdTerms().catch((error: unknown) => this.signal.aborted || this.fail(error));
  }

  /** Commits what is finished, and leaves the group if asked to. Nothing here waits past the stop timeout. */
  async stop(leavesGroup: boolean): Promise<void> {
    const { clock, term, member } = this;
    const { stopTimeout, logger } = this.settings;
    const deadline = clock.now() + stopTimeout;
    this.stopping.abort();
    let problem: unknown;
    if (term) {
      // Calls that are cut short will be made again by the next owner, so they get a little time.
      await within(clock, stopTimeout / 4, Promise.race([term.drain(), term.ended]));
      const late = new RxactlyError('The stop timeout has passed.');
      problem = await within(clock, deadline - clock.now(), Promise.race([term.finish(), term.ended]), late);
      term.drop();
    }
    if (problem)
      logger.warn(`"${this.app}" stops without its last commit, whose work will be done again: ${messageOf(problem)}`);
    member.close();
    const farewells = [
      this.upkeep.purge(),
      leavesGroup ? member.leave() : Promise.resolve(),
      isStillOurs(problem) || this.hasLeftTransaction ? this.settle(this.transactionalId) : Promise.resolve(),
    ];
    await within(clock, Math.min(deadline - clock.now(), 3000), Promise.allSettled(farewells));
  }

  /** Stops at once and commits nothing, as a crash would. */
  halt(): void {
    this.isHalted = true;
    this.stopping.abort();
    this.term?.drop();
    this.member.close();
  }

  fail(error: unknown): void {
    if (!this.isHalted) this.events.onFatal(error);
  }

  onCommitted(offsets: readonly CommittedOffset[]): void {
    this.counts.commits++;
    this.trouble.onProgress();
    this.guard.onCommitted(offsets);
    this.upkeep.onCommitted(offsets);
    this.fences.onCommitted();
  }

  onTasksChanged(): void {
    if (this.signal.aborted || !this.term) return;
    const phases = [...this.term.holdings.values()].map(({ phase }) => phase);
    if (phases.includes('restoring')) this.events.onState('restoring');
    else if (!phases.includes('starting')) this.events.onState('running');
  }

  private async holdTerms(): Promise<void> {
    const { member, trouble, signal } = this;
    while (!signal.aborted) {
      let reason: unknown;
      try {
        // In this order: a process that has been replaced must not fence its successor, which has the same id.
        await member.confirm();
        const producer = await this.log.producer(this.transactionalId, TRANSACTION_TIMEOUT_MS);
        this.hasLeftTransaction = false;
        if (signal.aborted) return;
        const term = (this.term = new Term(this, producer));
        term.reconcile();
        reason = await term.ended;
        this.term = undefined;
        this.hasLeftTransaction = isStillOurs(reason);
        if (isLogError(reason, 'too-large', 'invalid-record')) await this.destinations.reconfigure();
      } catch (error) {
        reason = error;
      }
      if (signal.aborted) return;
      this.counts.recoveries++;
      this.events.onState('recovering');
      await trouble.endure(reason, `"${this.app}" goes back to its last commit`, signal);
    }
  }

  private onAssignment(): void {
    const { peers, departedIds, active } = this.member.assignment!;
    this.counts.rebalances++;
    this.settings.logger.info?.(`"${this.app}" has ${active.length} partitions, in a group of ${peers.length}.`);
    // The broker would leave a departed member's transaction open, and readers blocked, for another 10 to 20 seconds.
    if (peers.slice(0, 2).some(({ transactionalId }) => transactionalId === this.transactionalId)) {
      for (const id of departedIds) this.settle(id).catch(() => {});
    }
    this.term?.reconcile();
    this.askForWarmTasks();
  }

  private async settle(transactionalId: string): Promise<void> {
    await this.log.producer(transactionalId, TRANSACTION_TIMEOUT_MS);
  }

  private askForWarmTasks(): void {
    const { member, copies, topicMap } = this;
    const warming = topicMap.tasksFor(member.assignment?.warming ?? []);
    // A task that was reported as caught up and is still listed is on its way already.
    const isReported = ({ part, partition }: TaskSpec): boolean =>
      member.reported?.copies.some(
        (copy) => copy.isCaughtUp && copy.partition === partition && copy.store === part.stores[0].definition.name,
      ) ?? false;
    if (warming.some((spec) => copies?.isCaughtUp(spec) && !isReported(spec))) member.rejoin();
  }
}

/** After these errors the transactional id may be a successor's, which a new epoch would fence. */
function isStillOurs(reason: unknown): boolean {
  const isReplaced = isLogError(reason, 'instance-fenced', 'unknown-member', 'stale-generation', 'fenced');
  return reason !== undefined && !isReplaced && !(reason instanceof ConfigError);
}
