export { EmbeddedCluster, type Fault, type Faults, type SentRequest } from '@rxactly/core/embedded/index';
export { type TestApp, testApp, type TestAppOptions } from './test-app';
