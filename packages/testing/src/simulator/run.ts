import type { RunningApp } from '@rxactly/core/app/app';
import type { Message } from '@rxactly/core/app/draft';
import { EmbeddedCluster } from '@rxactly/core/embedded/index';
import { ConfigError, messageOf, RxactlyError } from '@rxactly/core/errors';
import { sleep } from '@rxactly/core/time/clock';
import { toMillis } from '@rxactly/core/time/duration';
import { VirtualClock } from '@rxactly/core/time/virtual-clock';
import type { Topic } from '@rxactly/core/topology/topic';
import type { Topology } from '@rxactly/core/topology/topology';
import { EmbeddedTopics } from '../harness/embedded-topics';
import { inVirtualTime } from '../harness/virtual-rxjs';
import { feed, planBursts, type Sent } from './feed';
import { Fleet } from './fleet';
import { Journal } from './journal';
import type { Outcome, SimulateOptions } from './options';
import { Random } from './random';
import { Storm } from './storm';

/** All short, since every second costs heartbeats. Input goes on after the faults, to bring out state that is wrong. */
const SESSION_MS = 2000;
const FAULTS_MS = 10_000;
const INPUT_MS = 12_000;
/** With nothing committed. It is above the time that a slow but sound handler could need. */
const STALL_MS = 900_000;
const LOOK_EVERY_MS = 250;
const MOST_EVENTS_AT_ONCE = 1_000_000;

/** One seed: the input meets the faults, the instances catch up and stop, and a last one shows the outcome. */
export class Run {
  readonly journal: Journal;
  readonly topics: EmbeddedTopics;
  readonly cluster: EmbeddedCluster;
  private readonly clock = new VirtualClock();
  /** Heartbeats and session timeouts of the last instance, which are cut off so that `runFor` can be long. */
  private readonly chores = this.clock.child();
  private readonly sent: Sent[] = [];

  constructor(
    private readonly topology: Topology<unknown>,
    private readonly options: SimulateOptions<unknown>,
    private readonly seed: number,
  ) {
    this.clock.mostAtOnce = MOST_EVENTS_AT_ONCE;
    this.journal = new Journal(this.clock, options.trace);
    this.cluster = new EmbeddedCluster({ clock: this.clock, sessionClock: this.chores, id: 'simulated' });
    this.topics = new EmbeddedTopics(this.cluster, this.clock, options.partitions ?? 4);
  }

  play(weather: 'stormy' | 'calm'): Promise<Outcome> {
    return inVirtualTime(this.clock, async () => {
      const fleet = await this.begin(weather);
      await this.catchUp(fleet);
      await this.stopAll(fleet);
      const last = fleet.start(fleet.machines[0], this.chores);
      await this.catchUp(fleet);
      this.chores.cut();
      await this.clock.advance(this.options.runFor ?? 0);
      await this.catchUp(fleet);
      return this.outcomeOf(last.app!);
    });
  }

  /** Resolves when all input is written and no more faults begin. */
  private async begin(weather: 'stormy' | 'calm'): Promise<Fleet> {
    const { cluster, topics, clock, journal, options } = this;
    options.input({
      random: this.random('input'),
      send: (topic, messages) => {
        for (const message of [messages].flat()) this.sent.push({ topic, message } as Sent);
      },
    });
    if (this.sent.length === 0)
      throw new ConfigError('The input of simulate() sent nothing. It must call send at once.');
    const bursts = await planBursts(this.sent, { from: clock.now(), forMs: INPUT_MS }, topics, this.random('times'));
    const random = this.random('faults');
    const fleet = this.newFleet(weather === 'calm' ? 1 : (options.instances ?? 3), random);
    if (weather === 'stormy') {
      const storm = new Storm({ cluster, fleet, clock, random, journal, sessionMs: SESSION_MS });
      cluster.setFaults(storm);
      storm.plan(FAULTS_MS);
    }
    for (const machine of fleet.machines.slice(0, random.integer(1, fleet.machines.length))) fleet.start(machine);
    await clock.run(
      Promise.all([feed(bursts, { cluster, topics, clock }, this.random('feed')), sleep(clock, FAULTS_MS)]),
    );
    return fleet;
  }

  private newFleet(size: number, random: Random): Fleet {
    const { topology, cluster, topics, clock, journal } = this;
    const deps = this.options.deps?.({
      random: this.random('deps'),
      sleep: (duration) => sleep(clock, toMillis(duration, 'The time to sleep')),
    });
    // A tiny cache sends state through the disk.
    const cacheBytes = random.pick([undefined, undefined, 4096]);
    const options = { deps, sessionTimeout: SESSION_MS, standbys: random.pick([0, 0, 1]), cacheBytes };
    const isNamed = random.chance(0.5);
    journal.note('cluster', `${JSON.stringify({ ...options, deps: undefined, isNamed })}`);
    return new Fleet(size, { topology, options, isNamed, cluster, topics, clock, journal });
  }

  /** Runs until every input is committed and every transaction has ended. */
  private async catchUp(fleet: Fleet): Promise<void> {
    const { clock } = this;
    await clock.settle();
    for (let before, since = clock.now(); ; await clock.advance(LOOK_EVERY_MS)) {
      if (fleet.failure)
        throw new RxactlyError(`An instance failed: ${messageOf(fleet.failure)}`, { cause: fleet.failure });
      if (fleet.live.length === 0) fleet.start(fleet.machines[0]);
      const unfinished = this.unfinished(fleet);
      if (!unfinished) return;
      if (unfinished !== before) [before, since] = [unfinished, clock.now()];
      if (clock.now() - since < STALL_MS) continue;
      throw new RxactlyError(`No progress in ${STALL_MS / 60_000} minutes after the faults had ended: ${unfinished}.`);
    }
  }

  private unfinished(fleet: Fleet): string | undefined {
    const { cluster, topology } = this;
    const { live } = fleet;
    const tasks = live.flatMap(({ app }) => app?.status().tasks ?? []);
    const topicMap = live.find(({ app }) => app)?.app!.instance.topicMap;
    if (!topicMap) return 'no instance has started';
    const inputs = topicMap.plan.parts.flatMap((part) => topicMap.partitionsOf(part));
    for (const [index, committed] of cluster.committedOffsets(topology.name, inputs).entries()) {
      const { topic, partition } = inputs[index];
      const [offset, end] = [committed?.offset ?? 0, cluster.offset(inputs[index], 'end')];
      const place = `topic "${topic}", partition ${partition}`;
      if (offset < end) return `${place} is committed up to offset ${offset} of ${end}`;
      const isRead = tasks.some(
        (task) => task.partition === partition && task.inputs.some((one) => one.topic === topic),
      );
      if (!isRead) return `nobody reads ${place}`;
    }
    if (live.some(({ state, clock }) => state !== 'up' || clock.isPaused)) return 'an instance does not stop';
    if (tasks.some(({ waitingIn }) => waitingIn.length > 0)) return 'a handler does not finish';
    const partitions = cluster.describeTopics().flatMap(({ name }) => this.topics.partitionsOf(name));
    const open = partitions.find((each) => cluster.offset(each, 'stable') < cluster.offset(each, 'end'));
    return open && `a transaction stays open in topic "${open.topic}"`;
  }

  private async stopAll(fleet: Fleet): Promise<void> {
    const { clock } = this;
    this.journal.note('cluster', 'all instances are told to stop');
    fleet.cancelRestarts();
    for (const process of fleet.live) void (process.app ? process.app.stop({ leave: true }) : process.crash());
    if (!(await clock.runUntil(() => fleet.live.length === 0, '1m')))
      throw new RxactlyError('An instance does not stop.');
  }

  private outcomeOf(app: RunningApp): Outcome {
    return {
      seed: this.seed,
      sent: <K, V>({ name }: Topic<K, V>) =>
        this.sent.filter(({ topic }) => topic.name === name).map(({ message }) => message as Message<K, V>),
      read: (topic) => this.topics.read(topic),
      store: (name) => app.store(name),
    };
  }

  private random(purpose: string): Random {
    return new Random(this.seed, purpose);
  }
}
