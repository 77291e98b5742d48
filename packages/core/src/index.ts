export type { App, StopOptions } from './app/app';
export type { Client } from './app/client';
export type { Message } from './app/draft';
export type { CommittedRecord, ObserveOptions } from './app/observer';
export type { Transaction } from './app/sender';
export type { Activity, InputStatus, Status, TaskStatus, WorkerStatus } from './app/status';
export { NotOwnerError, type Owner, type StoreReader } from './app/store-reader';
export type { ByteWriter } from './bytes/byte-writer';
export {
  bytes,
  type Codec,
  type CodecUse,
  float64,
  int16,
  int32,
  int64,
  json,
  NotReady,
  nullable,
  text,
} from './codecs';
export {
  CodecError,
  ConfigError,
  IntegrityError,
  OutageError,
  OutcomeUnknownError,
  RecordError,
  RxactlyError,
} from './errors';
export { join, leftJoin, outerJoin } from './joins/join';
export { LogError } from './log';
export type { Logger } from './logger';
export * from './operators';
export { deadLetter, type DeadLetterOptions } from './policies/dead-letter';
export type { ErrorPolicy } from './policies/error-policy';
export { PermanentError, retryLater, type RetryOptions } from './policies/retry-later';
export type { HeadersInit, RecordHeaders } from './records/headers';
export { crc32Partitioner, type Partitioner } from './records/partitioners';
export type { KeyedRecord, StreamRecord } from './records/stream-record';
export type { AppState } from './runtime/instance';
export { store, type Store, type StoreDefinition } from './state/store';
export type { Counter } from './task/tallies';
export type { GlobalTable } from './tables/global-rows';
export type { Table } from './tables/table';
export type { Duration } from './time/duration';
export type { EventTimeOptions } from './timers/event-time';
export { type DueTimer, timers, type Timers } from './timers/timers';
export type { Operator } from './topology/operator';
export type { Stream } from './topology/stream';
export { topic, type Topic } from './topology/topic';
export { type Builder, topology, type Topology } from './topology/topology';
export { calendar } from './windows/calendar';
export { hopping, session, sliding, tumbling } from './windows/windows';
