export type { InboxId, Once } from '../inbox';
export type { SinkContext, SinkHandler, SinkOptions } from '../sink';
export type { SqlDatabase, SqlOptions } from './database';
export type { SqlInbox, SqlInboxOptions } from './sql-inbox';
export type { OutboxOptions, SqlOutbox } from './sql-outbox';
export type { UpsertOptions } from './upsert';
