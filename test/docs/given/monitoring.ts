import type { RunOptions, Topology } from 'rxactly';

export declare const ledger: Topology;
export declare const kafka: RunOptions['kafka'];
