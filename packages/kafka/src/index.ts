export type { KafkaConfig } from 'kafkajs';
export { kafkaLog } from './kafka-log';
