import { type TestApp, testApp } from 'rxactly/testing';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { commands, orders, orderSaga, payments } from './saga';

let app: TestApp;
beforeEach(async () => void (app = await testApp(orderSaga)));
afterEach(() => app.stop());

const order = () => app.send(orders, { key: 'order-1', value: { type: 'order', cents: 500 } });
const payment = (id: string, cents = 500) => ({ type: 'payment' as const, id, cents });
const pay = (id: string, cents?: number) => app.send(payments, { key: 'order-1', value: payment(id, cents) });
const issued = () => app.read(commands).map(({ value }) => value.type);

it('ships an order that is paid in time, once, however often either is sent', async () => {
  await order();
  await app.advance('14m');
  await pay('first');
  await app.crash();
  await order();
  await pay('first');
  await app.advance('1h');
  expect(issued()).toEqual(['reserve-stock', 'ship']);
});

it('cancels an unpaid order, also across a crash, and refunds a late payment', async () => {
  await order();
  await app.crash({ downFor: '10m' });
  await app.advance('5m');
  await pay('late');
  expect(issued()).toEqual(['reserve-stock', 'release-stock', 'refund']);
  expect(app.store('sagas').get('order-1')).toMatchObject({ status: 'cancelled' });
});

it('does not cancel an order whose payment came while the app was down', async () => {
  await order();
  const value = Buffer.from(JSON.stringify(payment('first')));
  app.cluster.append({ topic: 'payments', partition: 0 }, [
    { key: Buffer.from('order-1'), value, timestamp: app.now() },
  ]);
  await app.crash({ downFor: '1h' });
  expect(issued()).toEqual(['reserve-stock', 'ship']);
});

it('takes a payment that overtook its order, and refunds a wrong or second one', async () => {
  await pay('too-little', 5);
  await pay('right');
  await order();
  await pay('second');
  expect(issued()).toEqual(['reserve-stock', 'refund', 'ship', 'refund']);
});

it('refunds a payment whose order does not come in time, and still takes the order', async () => {
  await pay('stray');
  await app.advance('15m');
  expect(app.read(commands)).toMatchObject([{ value: { type: 'refund', payment: 'stray', cents: 500 } }]);
  await order();
  expect(issued()).toEqual(['refund', 'reserve-stock']);
});
