export * from '@rxactly/testing';
