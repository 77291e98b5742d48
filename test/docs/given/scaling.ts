import type { Server } from 'node:http';
import type { Topology } from 'rxactly';

export { kafka } from './common';
interface Pool {
  end(): Promise<void>;
}
export declare const ledger: Topology<{ pool: Pool } | undefined>;
export declare const server: Server;
export declare function openPool(): Promise<Pool>;
export declare function migrate(pool: Pool): Promise<void>;
