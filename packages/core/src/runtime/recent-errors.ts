import type { Logger } from '../logger';
import type { Clock } from '../time/clock';

export interface RecentError {
  /** When it last happened, in milliseconds since 1970. */
  readonly time: number;
  readonly level: 'warn' | 'error';
  readonly message: string;
  /** How many of its kind it stands for. */
  readonly count: number;
}

const KEPT = 50;
const LONGEST_MESSAGE = 2000;

/** The last things that went wrong. Repeats share a place, so that a flood of one kind does not push out the rest. */
export class RecentErrors {
  private readonly byKind = new Map<string, RecentError>();

  constructor(private readonly clock: Clock) {}

  /** The newest first. */
  list(): RecentError[] {
    return [...this.byKind.values()].reverse();
  }

  /** By default, messages that differ only in numbers outside quoted names are of one kind. */
  add(level: RecentError['level'], whole: string, kind?: string): void {
    const message = whole.length > LONGEST_MESSAGE ? `${whole.slice(0, LONGEST_MESSAGE)}…` : whole;
    kind ??= message.replace(/("[^"]*")|\d+/g, '$1');
    const count = (this.byKind.get(kind)?.count ?? 0) + 1;
    this.byKind.delete(kind);
    this.byKind.set(kind, { time: this.clock.now(), level, message, count });
    if (this.byKind.size > KEPT) this.byKind.delete(this.byKind.keys().next().value!);
  }

  /** A logger that also keeps its warnings and errors here. */
  around(logger: Logger): Logger {
    const keeping = (level: RecentError['level']) => (message: string) => {
      this.add(level, message);
      logger[level](message);
    };
    const [debug, info] = [logger.debug?.bind(logger), logger.info?.bind(logger)];
    return { debug, info, warn: keeping('warn'), error: keeping('error') };
  }
}
