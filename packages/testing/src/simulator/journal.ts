import type { Logger } from '@rxactly/core/logger';
import type { Clock } from '@rxactly/core/time/clock';

/** What happened in one run. */
export class Journal {
  /** Each fault, and what the instances warned of. */
  readonly lines: string[] = [];
  /** By kind. */
  readonly faults: Record<string, number> = {};
  private readonly began: number;

  constructor(
    private readonly clock: Clock,
    private readonly trace: ((line: string) => void) | undefined,
  ) {
    this.began = clock.now();
  }

  fault(kind: string, who: string, detail = ''): void {
    this.faults[kind] = (this.faults[kind] ?? 0) + 1;
    this.note(who, detail ? `${kind}: ${detail}` : kind);
  }

  note(who: string, what: string): void {
    const line = this.line(who, what);
    this.lines.push(line);
    this.trace?.(line);
  }

  detail(who: string, what: string): void {
    this.trace?.(this.line(who, what));
  }

  loggerFor(who: string): Logger {
    const note = (message: string): void => this.note(who, message);
    return { info: (message) => this.detail(who, message), warn: note, error: note };
  }

  private line(who: string, what: string): string {
    return `${String(this.clock.now() - this.began).padStart(6)} ms  ${who}  ${what}`;
  }
}
