import type { Reporter, TestModule } from 'vitest/node';

/** Names what a run left out. Under CI, leaving anything out fails the run. */
export class SkipReporter implements Reporter {
  constructor(private readonly suitesWithoutServers: readonly string[]) {}

  onTestRunEnd(modules: readonly TestModule[]): void {
    const isCi = Boolean(process.env.CI);
    const skippedTests = isCi ? modules.flatMap((module) => [...module.children.allTests('skipped')]) : [];
    const skipped = [
      ...this.suitesWithoutServers.map((suite) => `${suite} (needs a Docker engine, or Java and Maven)`),
      ...skippedTests.map((test) => `${test.module.relativeModuleId} > ${test.fullName}`),
    ];
    if (skipped.length === 0) return;
    console.error(`\nSkipped${isCi ? ', which is a failure under CI' : ''}:\n  ${skipped.join('\n  ')}`);
    if (isCi) process.exitCode = 1;
  }
}
