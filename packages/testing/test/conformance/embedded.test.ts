import { EmbeddedCluster } from '@rxactly/core/embedded/index';
import { afterAll } from 'vitest';
import { conformsToLog } from './suite';

// As on Kafka, a transaction's end is answered before its markers are written.
const cluster = new EmbeddedCluster({ faults: { markerDelayMs: ({ partition }) => 1 + partition } });
afterAll(() => cluster.close());

conformsToLog(cluster);
