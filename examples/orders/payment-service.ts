import type { Order } from './schemas';

export type ChargeResult = { readonly charge: string } | { readonly declined: string };

export interface PaymentService {
  /** Charges once per idempotency key, however often it is called. */
  charge(order: Order, options: { idempotencyKey: string; signal: AbortSignal }): Promise<ChargeResult>;
}

/** A stand-in for a payment provider, in which the card decides what goes wrong. */
export class FlakyPayments implements PaymentService {
  /** By idempotency key. */
  readonly charges = new Map<string, { readonly charge: string; readonly order: string }>();

  async charge({ id, card }: Order, { idempotencyKey }: { idempotencyKey: string }): Promise<ChargeResult> {
    if (card === 'expired') return { declined: 'the card has expired' };
    if (card === 'bank-is-down') throw new Error("502: the card's bank does not answer.");
    const earlier = this.charges.get(idempotencyKey);
    if (earlier) return earlier;
    const made = { charge: `charge-${this.charges.size + 1}`, order: id };
    this.charges.set(idempotencyKey, made);
    // The worst kind of failure: the money has moved, and the caller cannot know.
    if (card === 'answer-is-lost') throw new Error('504: the gateway timed out.');
    return made;
  }
}
