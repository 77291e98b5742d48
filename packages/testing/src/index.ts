export { EmbeddedCluster, type Fault, type Faults, type SentRequest } from '@rxactly/core/embedded/index';
export { type TestApp, testApp, type TestAppOptions } from './test-app';
export type { DepsContext, InputContext, Outcome, SimulateOptions } from './simulator/options';
export type { Random } from './simulator/random';
export { simulate, SimulationError, type SimulationReport } from './simulator/simulate';
