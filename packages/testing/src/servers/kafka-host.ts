import type { Program } from './program';

/** Where Kafka's jars run: this machine or a container. Either way, its ports are on the loopback address. */
export interface KafkaHost {
  readonly folder: string;
  readonly bindAddress: string;
  writeFile(path: string, content: string): Promise<void>;
  java(args: readonly string[], input?: string): Program;
  close(): Promise<void>;
}

/** A test's JVM lives for seconds, so a quick start matters more than peak speed. */
export const JVM_OPTIONS = ['-Xmx768m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];
