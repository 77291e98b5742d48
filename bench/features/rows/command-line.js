import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { stopwatch } from '../stopwatch.js';

const ROOT = join(import.meta.dirname, '../../..');
const REPORT = `process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;

/** Starts Node with these arguments. The CPU time and the memory are those of the process that is started. */
function starting(name, args, expected) {
  async function measure(_, count) {
    const stop = stopwatch();
    let [cpuUs, bytes] = [0, 0];
    for (let start = 0; start < count; start++) {
      const all = [`--import=data:text/javascript,${REPORT}`, ...args];
      const { stdout, stderr } = await promisify(execFile)(process.execPath, all, { cwd: ROOT });
      assert.match(stdout, expected);
      const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1));
      [cpuUs, bytes] = [cpuUs + userCPUTime + systemCPUTime, 1024 * maxRSS];
    }
    return { ...stop(), cpuUs, bytes };
  }
  return { name, per: 'start', size: 1, measure };
}

export const commandLine = [
  starting("start-up: require('rxactly')", ['--print', "typeof require('rxactly').run"], /function/),
  starting('start-up: rxactly --help', ['bin/rxactly.js', '--help'], /describe/),
  starting('start-up: rxactly describe', ['bin/rxactly.js', 'describe', 'examples/order-saga/saga.ts'], /changelog/),
];
