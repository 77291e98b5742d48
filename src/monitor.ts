export * from '@rxactly/monitor';
