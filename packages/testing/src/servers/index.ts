export { hasDocker, hasJavaAndMaven, isOnPath } from './available';
export { cachedFolder } from './download-cache';
export { ApiKey, FaultProxy, type Cut, type CutProgress } from './fault-proxy';
export { startKafka, type KafkaOptions, type TestKafka } from './kafka';
export { freePort } from './ports';
export { outputOf, startProgram, temporaryFolder, untilReady, type Program } from './program';
export { startSchemaRegistry, type TestSchemaRegistry } from './schema-registry';
export { sharedBrokers } from './shared-broker';
