import { Input, type SourcePartition } from '../records/stream-record';

/** What a timer's outputs come from, in place of a fetched record. */
export class TimerInput extends Input {
  private identity: string | undefined = undefined;

  constructor(
    source: SourcePartition,
    at: number,
    /** Called only if the identity is needed, which is seldom. */
    private readonly identify: () => string,
  ) {
    super(source, -1, at);
  }

  override get timerId(): string {
    return (this.identity ??= this.identify());
  }
}
