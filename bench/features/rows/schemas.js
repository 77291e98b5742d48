import { schemaRegistry } from 'rxactly/avro';

const recordOf = (name, fields) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});

const [int, long, string] = ['int', 'long', 'string'];
const FIELDS = {
  ...{ id: long, account: string, merchant: string, cents: int },
  ...{ currency: string, status: string, at: long, note: string },
};

/** An object with a payment's fields, each with one of the two types. */
export const fieldsAs = (number, text) =>
  Object.fromEntries(Object.entries(FIELDS).map(([name, type]) => [name, type === string ? text : number]));

export const Payment = recordOf('Payment', FIELDS);
export const Fee = recordOf('Fee', { id: long, merchant: string, cents: int, fee: int });

export const registryOf = ({ registry }) => schemaRegistry({ host: registry, register: true });
