export * from '@rxactly/core';
export { connect, type ConnectOptions, isWorker, run, type RunOptions } from '@rxactly/kafka/run';
export { resendDeadLetters, type ResendOptions, type ResendReport } from '@rxactly/kafka/resend';
