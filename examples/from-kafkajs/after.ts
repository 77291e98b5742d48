import { filter, json, mapAsync, text, to, topic, type Topology, topology } from 'rxactly';
import { type Invoice, invoiceFor, type Names, type Order } from './invoice';

/** The same work, exactly once. Under the consumer's group id as its name, it goes on from that group's offsets. */
export function invoicing(names: Names): Topology {
  const orders = topic(names.orders, { key: text(), value: json<Order>() });
  const invoices = topic(names.invoices, { key: text(), value: json<Invoice>() });
  return topology(names.group, ({ from }) => {
    from(orders).pipe(
      filter((order) => order.cents !== 0),
      mapAsync(invoiceFor),
      to(invoices),
    );
  });
}
