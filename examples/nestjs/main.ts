import { NestFactory } from '@nestjs/core';
import { LedgerModule } from './ledger.module';

const { KAFKA_BROKERS = 'localhost:9092', PORT = '3000' } = process.env;
const app = await NestFactory.create(
  LedgerModule.forRoot({ name: 'ledger', kafka: { brokers: KAFKA_BROKERS.split(',') } }),
);
await app.enableShutdownHooks().listen(PORT, '127.0.0.1');
