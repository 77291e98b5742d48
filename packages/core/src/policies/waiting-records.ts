import { IntegrityError } from '../errors';
import { Input, type SourcePartition } from '../records/stream-record';
import { store, type Store, type StoreDefinition } from '../state/store';
import type { TaskState } from '../state/task-state';

/** One key's records take the places from `first` on. Only the first has a time and an attempt. */
interface Line {
  readonly first: number;
  readonly size: number;
  readonly dueAt: number;
  readonly attempt: number;
}

/** Its key, value and headers lie end to end in its pieces. */
interface Stored extends Pick<Input, 'offset' | 'timestamp' | 'keyLength' | 'valueLength'> {
  readonly topic: string;
  readonly topicId: string;
  readonly pieces: number;
}

export type Turn = readonly [dueAt: number, line: string];

/** A record may be larger than a changelog takes. */
const PIECE_BYTES = 32 << 10;
const SIZE = 'size';

export function waitingStores(name: string): StoreDefinition[] {
  return ['lines', 'records', 'pieces', 'turns', 'counts'].map((section) => store({ name, section }));
}

/** A record that comes out of the store. Its partition's position has long moved past it. */
export class WaitedInput extends Input {
  line = '';
  attemptNumber = 1;

  override get attempt(): number {
    return this.attemptNumber;
  }
}

/** The records of one task that wait for a retry, or behind one, as they were read. Each key has a line. */
export class WaitingRecords {
  private readonly lines: Store<Line>;
  private readonly records: Store<Stored>;
  private readonly pieces: Store<Buffer>;
  private readonly turns: Store<true>;
  private readonly counts: Store<number>;
  private knownSize: number | undefined;

  constructor(
    private readonly definitions: readonly StoreDefinition[],
    state: TaskState,
    private readonly sources: readonly SourcePartition[],
    /** Called when a line gets a turn. */
    private readonly onTurn: (turn: Turn) => void,
  ) {
    [this.lines, this.records, this.pieces, this.turns, this.counts] = definitions.map(
      (definition) => state.store(definition) as never,
    );
  }

  get size(): number {
    return (this.knownSize ??= this.counts.get(SIZE) ?? 0);
  }

  has(line: string): boolean {
    return this.size > 0 && this.lines.has(line);
  }

  firstTurn(from: Turn): Turn | undefined {
    return this.turns.range({ from, limit: 1 })[0]?.key as Turn | undefined;
  }

  isFirst({ line, source, offset }: WaitedInput): boolean {
    const first = this.lines.get(line)?.first;
    const stored = first === undefined ? undefined : this.records.get([line, first]);
    return stored?.offset === offset && stored.topicId === source.topicId;
  }

  /** `dueAt` and `attempt` count only if the record begins the line. */
  add(line: string, input: Input, dueAt: number, attempt: number): void {
    const before = this.lines.get(line);
    const place = before ? before.first + before.size : 0;
    const { source, offset, timestamp, keyStart, keyLength, valueStart, valueLength } = input;
    const bytes = Buffer.concat([
      input.bytes.subarray(keyStart, keyStart + Math.max(keyLength, 0)),
      input.bytes.subarray(valueStart, valueStart + Math.max(valueLength, 0)),
      input.bytes.subarray(input.headersStart, input.headersEnd),
    ]);
    const pieces = Math.ceil(bytes.length / PIECE_BYTES);
    for (let piece = 0; piece < pieces; piece++)
      this.pieces.set([line, place, piece], bytes.subarray(piece * PIECE_BYTES, (piece + 1) * PIECE_BYTES));
    const { topic, topicId } = source;
    this.records.set([line, place], { topic, topicId, offset, timestamp, keyLength, valueLength, pieces });
    if (before) this.lines.set(line, { ...before, size: before.size + 1 });
    else this.schedule(line, { first: 0, size: 1, dueAt, attempt });
    this.resize(this.size + 1);
  }

  /** Leaves the record in the store, so that it is still there whatever becomes of the attempt. */
  readFirst(line: string): WaitedInput {
    const { first, attempt } = this.lines.get(line)!;
    const stored = this.records.get([line, first])!;
    const { offset, timestamp, keyLength, valueLength, pieces } = stored;
    const bytes = Buffer.concat(Array.from({ length: pieces }, (_, piece) => this.pieces.get([line, first, piece])!));
    const valueStart = Math.max(keyLength, 0);
    const spans = [0, keyLength, valueStart, valueLength, valueStart + Math.max(valueLength, 0), bytes.length] as const;
    const input = new WaitedInput(this.sourceOf(stored), offset, timestamp, bytes, ...spans);
    input.line = line;
    input.attemptNumber = attempt;
    return input;
  }

  postponeFirst(line: string, dueAt: number): void {
    const before = this.lines.get(line)!;
    this.turns.delete([before.dueAt, line]);
    this.schedule(line, { ...before, dueAt, attempt: before.attempt + 1 });
  }

  /** The next in the line is due at once. */
  removeFirst(line: string, now: number): void {
    const { first, size, dueAt } = this.lines.get(line)!;
    for (let piece = this.records.get([line, first])!.pieces; piece-- > 0;) this.pieces.delete([line, first, piece]);
    this.records.delete([line, first]);
    this.turns.delete([dueAt, line]);
    if (size === 1) this.lines.delete(line);
    else this.schedule(line, { first: first + 1, size: size - 1, dueAt: now, attempt: 1 });
    this.resize(this.size - 1);
  }

  /** The stores were rolled back. */
  forget(): void {
    this.knownSize = undefined;
  }

  private schedule(line: string, state: Line): void {
    this.lines.set(line, state);
    this.turns.set([state.dueAt, line], true);
    this.onTurn([state.dueAt, line]);
  }

  private resize(size: number): void {
    this.counts.set(SIZE, size);
    this.knownSize = size;
  }

  private sourceOf({ topic, topicId }: Stored): SourcePartition {
    const source = this.sources.find((one) => one.topic === topic && one.topicId === topicId);
    if (source) return source;
    throw new IntegrityError(
      `Records of topic "${topic}" wait in "${this.definitions[0].name}", but that topic was deleted or is no longer ` +
        'read. Read it until they are done, or give retryLater a new name and retire the old one to drop them.',
    );
  }
}
