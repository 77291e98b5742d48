import { decodeBuffer, encodeToBuffer, NotReady } from '@rxactly/core/codecs/index';

/** Tries again after each `NotReady`, as a task does. */
export async function settled(attempt) {
  for (;;) {
    try {
      return attempt();
    } catch (error) {
      if (!(error instanceof NotReady)) throw error;
      await error.ready;
    }
  }
}

export async function write(codec, topic, value, part = 'value') {
  return encodeToBuffer(await codec.prepare({ topic, part, direction: 'write' }), value);
}

export async function read(codec, bytes) {
  const prepared = await codec.prepare({ topic: 'any', part: 'value', direction: 'read' });
  return settled(() => decodeBuffer(prepared, bytes));
}

export function framed(id, payload) {
  const prefix = Buffer.alloc(5);
  prefix.writeInt32BE(id, 1);
  return Buffer.concat([prefix, Buffer.from(payload)]);
}
