import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

let dockerAnswers: boolean | undefined;

/** Whether servers start in containers. `RXACTLY_TEST_DOCKER=no` keeps them out of Docker. */
export function hasDocker(): boolean {
  if (process.env.RXACTLY_TEST_DOCKER === 'no' || !isDockerSetUp()) return false;
  dockerAnswers ??= spawnSync('docker', ['info'], { stdio: 'ignore', timeout: 20_000 }).status === 0;
  return dockerAnswers;
}

export function hasJavaAndMaven(): boolean {
  return isOnPath('java') && isOnPath('mvn');
}

export function isOnPath(program: string): boolean {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

function isDockerSetUp(): boolean {
  const traces = ['/var/run/docker.sock', join(homedir(), '.docker', 'contexts')];
  return process.env.DOCKER_HOST !== undefined || traces.some((path) => existsSync(path));
}
