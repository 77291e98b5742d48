import { connect } from 'rxactly';
import { expect } from 'vitest';
import type { KafkaConfig } from '../../src';
import { quiet } from '../scene';

export function refusalOf(kafka: KafkaConfig): Promise<Error> {
  return connect({ kafka, logger: quiet }).then(
    (client) => client.stop().then(() => expect.unreachable('The client was let in.')),
    (error) => error,
  );
}
