export interface Names {
  group: string;
  orders: string;
  invoices: string;
}

export interface Order {
  id: number;
  cents: number;
}

export interface Invoice {
  id: number;
  totalCents: number;
}

/** The business logic, which the move leaves as it is. */
export async function invoiceFor({ id, cents }: Order): Promise<Invoice> {
  return { id, totalCents: cents + Math.round(cents * 0.2) };
}
