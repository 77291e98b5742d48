export * from '@rxactly/cli';
