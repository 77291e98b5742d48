import { setTimeout as sleep } from 'node:timers/promises';

/** Gives a function that tells the time and the CPU time, of all threads, since this call. */
export function stopwatch() {
  const [began, before] = [performance.now(), process.cpuUsage()];
  return () => {
    const { user, system } = process.cpuUsage(before);
    return { wallUs: 1000 * (performance.now() - began), cpuUs: user + system, bytes: process.memoryUsage.rss() };
  };
}

export async function until(isSo) {
  while (!isSo()) await sleep(2);
}
