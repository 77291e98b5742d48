import { expect, test } from 'vitest';
import { Destination } from '../../src/output/destination';
import { systemClock } from '../../src/time/clock';

const [AFTER, DIFFERENCE] = ['message.timestamp.after.max.ms', 'message.timestamp.difference.max.ms'];
const [MINUTE, DAY, NO_LIMIT] = ['60000', '86400000', '9223372036854775807'];

function sendAnHourAhead(config: Record<string, string>) {
  const destination = new Destination({ name: 'orders', id: 'id', partitions: 1 }, config, systemClock);
  return () => destination.check(10, true, Date.now() + 3_600_000);
}

test.each([{ [AFTER]: MINUTE }, { [DIFFERENCE]: MINUTE }, { [AFTER]: NO_LIMIT, [DIFFERENCE]: MINUTE }])(
  'a record is blamed for a timestamp that the broker would refuse under %j',
  (config) => expect(sendAnHourAhead(config)).toThrow('timestamp is further from now'),
);

test.each([
  { [AFTER]: DAY, [DIFFERENCE]: MINUTE },
  { [AFTER]: NO_LIMIT, [DIFFERENCE]: NO_LIMIT },
  { [AFTER]: MINUTE, 'message.timestamp.type': 'LogAppendTime' },
])('and not under %j', (config) => expect(sendAnHourAhead(config)).not.toThrow());
