export * from '@rxactly/databases/postgres/index';
