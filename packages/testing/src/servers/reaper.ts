import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';

/** A process id to kill, or a folder to remove. */
type Leftover = number | string;

// Exit hooks miss SIGKILL, which is how test runners end a stuck worker. A pipe closes however its writer dies.
const REAPER = `
  let leftovers = [];
  require('node:readline').createInterface({ input: process.stdin })
    .on('line', (line) => (leftovers = JSON.parse(line)))
    .on('close', () => {
      for (const pid of leftovers) if (typeof pid === 'number') try { process.kill(pid, 'SIGKILL'); } catch {}
      for (const path of leftovers)
        if (typeof path === 'string') require('node:fs').rmSync(path, { recursive: true, force: true, maxRetries: 10 });
    });`;

const leftovers = new Set<Leftover>();
let pipe: Socket | undefined;

/** Kills a process or removes a folder once this process is gone. Returns the way to call that off. */
export function reapOnExit(leftover: Leftover): () => void {
  leftovers.add(leftover);
  tellReaper();
  return () => {
    leftovers.delete(leftover);
    tellReaper();
  };
}

function tellReaper(): void {
  if (!pipe) {
    const reaper = spawn(process.execPath, ['-e', REAPER], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
    reaper.unref();
    pipe = (reaper.stdin as Socket).unref();
  }
  pipe.write(`${JSON.stringify([...leftovers])}\n`);
}
