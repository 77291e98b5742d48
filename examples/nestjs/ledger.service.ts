import { Inject, Injectable, Logger, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { type App, run, type RunOptions } from 'rxactly';
import { FeesService } from './fees.service';
import { ledgerNamed } from './ledger';

export const LEDGER_OPTIONS = Symbol('LEDGER_OPTIONS');

/** Nest handles the signals, and workers would each start the whole application again. */
export interface LedgerOptions extends Omit<RunOptions, 'handleSignals' | 'workers'> {
  name: string;
}

/** Runs the topology for as long as the Nest application lives. */
@Injectable()
export class LedgerService implements OnModuleInit, OnApplicationShutdown {
  private readonly logger = new Logger(LedgerService.name);
  private readonly parts;
  private app!: App;

  constructor(
    @Inject(LEDGER_OPTIONS) private readonly options: LedgerOptions,
    @Inject(FeesService) private readonly fees: FeesService,
  ) {
    this.parts = ledgerNamed(options.name);
  }

  // Nothing here observes `app.done`, so a failure ends the process, and its supervisor sees that.
  async onModuleInit(): Promise<void> {
    const { name, ...options } = this.options;
    this.app = await run(this.parts.ledger, { logger: this.logger, ...options, deps: { fees: this.fees } });
  }

  // The last hook, which comes after the HTTP server has closed: a request that is under way can still send.
  async onApplicationShutdown(): Promise<void> {
    await this.app?.stop();
  }

  pay(account: string, cents: number): Promise<void> {
    return this.app.send(this.parts.payments, { key: account, value: { cents } });
  }

  balanceOf(account: string): number | undefined {
    return this.app.store<number>('balance').get(account);
  }
}
