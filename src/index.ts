export * from '@rxactly/core';
export { connect, type ConnectOptions, run, type RunOptions } from '@rxactly/kafka/run';
