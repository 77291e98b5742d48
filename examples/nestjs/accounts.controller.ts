import {
  BadRequestException,
  Body,
  Controller,
  Get,
  HttpCode,
  Inject,
  NotFoundException,
  Param,
  Post,
  ServiceUnavailableException,
} from '@nestjs/common';
import { NotOwnerError } from 'rxactly';
import { Payment } from './ledger';
import { LedgerService } from './ledger.service';

@Controller('accounts/:account')
export class AccountsController {
  constructor(@Inject(LedgerService) private readonly ledger: LedgerService) {}

  /** Answers once the payment is committed to Kafka. The balance follows. */
  @Post('payments')
  @HttpCode(202)
  async pay(@Param('account') account: string, @Body() body: unknown): Promise<void> {
    const payment = Payment.safeParse(body);
    if (!payment.success) throw new BadRequestException('Send { "cents": N }, with a whole number above 0.');
    await this.ledger.pay(account, payment.data.cents);
  }

  @Get()
  balance(@Param('account') account: string): { cents: number } {
    try {
      const cents = this.ledger.balanceOf(account);
      if (cents === undefined) throw new NotFoundException();
      return { cents };
    } catch (error) {
      // Its state is being restored, or is on another instance.
      throw error instanceof NotOwnerError ? new ServiceUnavailableException() : error;
    }
  }
}
