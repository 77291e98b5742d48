export * from '@rxactly/databases/mysql/index';
