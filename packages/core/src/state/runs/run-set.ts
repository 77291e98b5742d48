import type { Clock } from '../../time/clock';
import { Span } from '../keys/span';
import { type Catalog, type Checkpoint, type Manifest, segmentIdsOf } from './catalog';
import { Gaps } from './gaps';
import { MergeCursor } from './merge-cursor';
import { Run } from './run';
import { RunWriter } from './run-writer';

const LEAST_RUNS_TO_MERGE = 4;
const ENTRIES_PER_TURN = 30_000;

/** The disk's part of one changelog partition: runs, the newest first, and how much of the changelog they hold. */
export class RunSet {
  runs: readonly Run[];
  readonly gaps = new Gaps();
  /** Rises when the runs are thrown away, which calls off the work on them. */
  generation = 0;
  private ownCursor: MergeCursor | undefined = undefined;

  constructor(
    public manifest: Manifest,
    private readonly catalog: Catalog,
    private readonly clock: Clock,
  ) {
    this.runs = manifest.runs.map((stored) => new Run(stored, catalog));
  }

  get byteLength(): number {
    return this.runs.reduce((sum, run) => sum + run.stored.bytes, 0);
  }

  /** For walks that end before anything else runs. */
  get cursor(): MergeCursor {
    return (this.ownCursor ??= new MergeCursor(this.runs));
  }

  find(key: Span, hash: number): Span | undefined {
    const { runs } = this;
    for (let index = 0; index < runs.length; index++) {
      const value = runs[index].find(key, hash);
      if (value) return value.length < 0 ? undefined : value;
    }
    return undefined;
  }

  mayHold(key: Span, hash: number): boolean {
    const { runs } = this;
    for (let index = 0; index < runs.length; index++) if (runs[index].mayHold(key, hash)) return true;
    return false;
  }

  newWriter(): RunWriter {
    return new RunWriter(this.catalog, this.clock);
  }

  add(run: Run | undefined, checkpoint: Checkpoint): Promise<void> {
    return this.replace([], run ? [run, ...this.runs] : this.runs, checkpoint);
  }

  clear(checkpoint: Checkpoint): Promise<void> {
    this.generation++;
    return this.replace(this.runs, [], checkpoint);
  }

  /** Has the next start rebuild this copy, even if this process never closes. */
  disown(): void {
    this.generation++;
    // Should this write fail, so will the one that closing makes, and that one is reported.
    this.catalog.save({ ...this.manifest, offset: 0, leaderEpoch: -1, runs: [] }).catch(() => undefined);
  }

  /** The newest runs, once they outweigh the oldest of them; or all, once a third of the entries are deletions. */
  dueForMerge(): readonly Run[] {
    let count = 0;
    let [newerBytes, entries, deletions] = [0, 0, 0];
    this.runs.forEach(({ stored }, index) => {
      if (index + 1 >= LEAST_RUNS_TO_MERGE && stored.bytes * 2.5 <= newerBytes) count = index + 1;
      newerBytes += stored.bytes;
      entries += stored.entries;
      deletions += stored.deletions;
    });
    return deletions * 3 > entries ? this.runs : this.runs.slice(0, count);
  }

  /** One at a time. Runs may be added meanwhile. */
  async merge(inputs: readonly Run[], signal: AbortSignal): Promise<void> {
    const { generation } = this;
    const keepsDeletions = inputs.at(-1) !== this.runs.at(-1);
    const writer = this.newWriter();
    const cursor = new MergeCursor(inputs);
    for (cursor.seek(new Span()); cursor.current;) {
      copySome(cursor, writer, keepsDeletions);
      await writer.pause();
      if (signal.aborted || generation !== this.generation) return writer.abandon();
    }
    const merged = await writer.finish();
    if (generation !== this.generation) return writer.abandon();
    const runs = this.runs.toSpliced(this.runs.indexOf(inputs[0]), inputs.length, ...(merged ? [merged] : []));
    await this.replace(inputs, runs, this.manifest);
  }

  freeMemory(): void {
    for (const run of this.runs) run.freeMemory();
    this.ownCursor = undefined;
    this.gaps.clear();
  }

  private async replace(removed: readonly Run[], runs: readonly Run[], checkpoint: Checkpoint): Promise<void> {
    const { offset, leaderEpoch, syncedAt } = checkpoint;
    this.runs = runs;
    this.ownCursor = undefined;
    this.gaps.clear();
    for (const run of removed) run.freeMemory();
    this.manifest = { ...this.manifest, offset, leaderEpoch, syncedAt, runs: runs.map((run) => run.stored) };
    await this.catalog.save(this.manifest);
    await this.catalog.removeSegments(segmentIdsOf(removed.map((run) => run.stored)));
  }
}

function copySome(cursor: MergeCursor, writer: RunWriter, keepsDeletions: boolean): void {
  for (let left = ENTRIES_PER_TURN; left > 0 && cursor.current && !writer.needsPause; left--, cursor.next()) {
    const { key, value } = cursor.current;
    if (keepsDeletions || value.length >= 0) writer.add(key, value);
  }
}
