import type { Logger } from '../../logger';
import { messageOf } from '../../errors';
import type { OpenDisk, PageChange } from '../disk';
import {
  blockPage,
  BLOCKS_PER_SEGMENT,
  dataPageOf,
  FIRST_BLOCK_PAGE,
  FIRST_MANIFEST_PAGE,
  FIRST_SUMMARY_PAGE,
  HEADER_PAGE,
  readDataPage,
  readPage,
} from './pages';
import { Summary } from './summary';

const FOLDER_FORMAT = 1;
const SEGMENTS_PER_REMOVAL = 32;

export interface StoredSegment {
  readonly id: number;
  readonly blocks: number;
  /** Keys here are Latin-1 text, one character per byte. */
  readonly firstKey: string;
}

export interface StoredRun {
  readonly segments: readonly StoredSegment[];
  readonly lastKey: string;
  readonly entries: number;
  readonly deletions: number;
  readonly bytes: number;
}

export interface Checkpoint {
  /** The changelog is applied up to here. */
  readonly offset: number;
  readonly leaderEpoch: number;
  /** When the copy last held all that was committed. */
  readonly syncedAt: number;
}

/** What the disk holds of one changelog partition. Writing it is what makes its runs count. */
export interface Manifest extends Checkpoint {
  readonly store: string;
  readonly partition: number;
  readonly topicId: string;
  /** The newest first. */
  readonly runs: readonly StoredRun[];
}

export interface SummaryHolder {
  readonly id: number;
  summary: Summary | undefined;
}

/** The disk as a whole: whose it is, its manifests, and the segments' numbers and summaries. */
export class Catalog {
  private readonly manifestPages = new Map<string, number>();
  private nextManifestPage = FIRST_MANIFEST_PAGE;
  private nextSegment = 0;
  private readonly summarised = new Set<SummaryHolder>();
  private summaryBytes = 0;

  constructor(
    readonly disk: OpenDisk,
    private readonly mostSummaryBytes: number,
  ) {}

  /** Empties a disk that is damaged or belongs elsewhere, and removes what a crash left half written. */
  async load(app: string, clusterId: string, logger: Logger): Promise<Manifest[]> {
    const { disk } = this;
    const header = { format: FOLDER_FORMAT, app, clusterId };
    let problem = disk.damage;
    try {
      if (disk.list(HEADER_PAGE, FIRST_BLOCK_PAGE).length > 0) {
        const found = readDataPage<typeof header>(disk, HEADER_PAGE);
        if (found.format !== header.format) problem = `it has format ${found.format}, from another release`;
        else if (found.app !== app || found.clusterId !== clusterId) problem = 'it is from another cluster or app';
        else return await this.loadManifests();
      }
    } catch (error) {
      problem = messageOf(error);
    }
    if (problem !== undefined) {
      logger.warn(`The state folder of "${app}" is rebuilt from the changelogs, because ${problem}.`);
      this.manifestPages.clear();
      await disk.clear();
    }
    await disk.write([dataPageOf(HEADER_PAGE, header)]);
    return [];
  }

  save(manifest: Manifest): Promise<void> {
    const name = nameOf(manifest);
    if (!this.manifestPages.has(name)) this.manifestPages.set(name, this.nextManifestPage++);
    return this.disk.write([dataPageOf(this.manifestPages.get(name)!, manifest)]);
  }

  newSegment(): number {
    return this.nextSegment++;
  }

  async removeSegments(ids: readonly number[]): Promise<void> {
    for (let from = 0; from < ids.length; from += SEGMENTS_PER_REMOVAL) {
      const changes: PageChange[] = [];
      for (const id of ids.slice(from, from + SEGMENTS_PER_REMOVAL)) {
        changes.push([FIRST_SUMMARY_PAGE + id, undefined]);
        for (let block = 0; block < BLOCKS_PER_SEGMENT; block++) changes.push([blockPage(id, block), undefined]);
      }
      await this.disk.write(changes);
    }
  }

  /** Reads the summary into its holder, and takes the oldest ones from theirs if there are too many. */
  loadSummary(holder: SummaryHolder): Summary {
    const summary = new Summary(readPage(this.disk, FIRST_SUMMARY_PAGE + holder.id));
    this.summaryBytes += summary.byteLength;
    for (const oldest of this.summarised) {
      if (this.summaryBytes <= this.mostSummaryBytes) break;
      this.dropSummary(oldest);
    }
    this.summarised.add(holder);
    return (holder.summary = summary);
  }

  dropSummary(holder: SummaryHolder): void {
    this.summaryBytes -= holder.summary?.byteLength ?? 0;
    holder.summary = undefined;
    this.summarised.delete(holder);
  }

  private async loadManifests(): Promise<Manifest[]> {
    const manifests = this.disk.list(FIRST_MANIFEST_PAGE, FIRST_SUMMARY_PAGE).map((page) => {
      const manifest = readDataPage<Manifest>(this.disk, page);
      this.manifestPages.set(nameOf(manifest), page);
      this.nextManifestPage = page + 1;
      return manifest;
    });
    const used = new Set(manifests.flatMap(({ runs }) => segmentIdsOf(runs)));
    const present = this.disk.list(FIRST_SUMMARY_PAGE, FIRST_BLOCK_PAGE).map((page) => page - FIRST_SUMMARY_PAGE);
    this.nextSegment = [...used, ...present].reduce((most, id) => Math.max(most, id), -1) + 1;
    await this.removeSegments(present.filter((id) => !used.has(id)));
    return manifests;
  }
}

export function segmentIdsOf(runs: readonly Pick<StoredRun, 'segments'>[]): number[] {
  return runs.flatMap((run) => run.segments.map((segment) => segment.id));
}

export function nameOf({ store, partition }: { store: string; partition: number }): string {
  return `${store}/${partition}`;
}
