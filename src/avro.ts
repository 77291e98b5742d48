export * from '@rxactly/avro';
