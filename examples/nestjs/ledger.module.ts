import { type DynamicModule, Module } from '@nestjs/common';
import { AccountsController } from './accounts.controller';
import { FeesService } from './fees.service';
import { LEDGER_OPTIONS, type LedgerOptions, LedgerService } from './ledger.service';

@Module({ controllers: [AccountsController], providers: [FeesService, LedgerService], exports: [LedgerService] })
export class LedgerModule {
  static forRoot(options: LedgerOptions): DynamicModule {
    return { module: LedgerModule, providers: [{ provide: LEDGER_OPTIONS, useValue: options }] };
  }
}
