import { ConfigError } from '@rxactly/core/errors';
import type { Logger } from '@rxactly/core/logger';
import { checkName, checkOptionNames } from '@rxactly/core/options';
import { resendLetters, type ResendReport } from '@rxactly/core/policies/resend';
import { settingsOf } from '@rxactly/core/runtime/settings';
import { systemClock } from '@rxactly/core/time/clock';
import { type KafkaConfig, kafkaLog } from './index';

export type { ResendReport };

export interface ResendOptions {
  readonly kafka: KafkaConfig;
  readonly logger?: Logger;
}

/**
 * Sends the letters that are in a dead-letter topic now back to where they came from, each once however often it runs.
 *
 * @example const { sent, skipped } = await resendDeadLetters('orders-dead', { kafka: { brokers: ['localhost:9092'] } });
 */
export async function resendDeadLetters(topicName: string, options: ResendOptions): Promise<ResendReport> {
  checkName("A topic's name", topicName);
  checkOptionNames('resendDeadLetters()', options, ['kafka', 'logger']);
  if (!options.kafka) throw new ConfigError('resendDeadLetters() needs to know its cluster, in its kafka option.');
  const log = kafkaLog(options.kafka, settingsOf({ logger: options.logger }).logger);
  try {
    return await resendLetters(topicName, log, systemClock);
  } finally {
    await log.close();
  }
}
