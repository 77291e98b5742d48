export * from '@rxactly/databases/redis/index';
