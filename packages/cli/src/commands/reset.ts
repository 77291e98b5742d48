import { RxactlyError } from '@rxactly/core/errors';
import { depsOf, listed, loadAppFile, onlyTopologyOf } from '../app-file';
import { withCluster } from '../cluster';
import { loadConfig } from '../config';
import type { ClusterFlags } from '../flags';
import { applyReset } from '../reset/apply';
import { hasDatabases } from '../reset/databases';
import { planReset, type RequestFlags, requestOf } from '../reset/plan';
import { summaryOf, summaryText } from '../reset/summary';
import { confirm, print, printJson, remark, withProgress } from '../terminal';

interface ResetFlags extends ClusterFlags, RequestFlags {
  readonly dryRun?: boolean;
  readonly yes?: boolean;
}

export async function reset(path: string, flags: ResetFlags): Promise<void> {
  const request = requestOf(flags);
  const config = await loadConfig(flags);
  const file = await loadAppFile(path, flags);
  const topology = onlyTopologyOf(file);
  // A database's pool may come from them.
  const app = topology.plan(hasDatabases(topology.plan()) ? await depsOf(file, config) : undefined);
  await withCluster(flags, config, async (cluster) => {
    const { members } = await cluster.inspect.group(app.name);
    if (members.length > 0) {
      const running =
        `"${app.name}" is running: its group has ${listed(members.map(({ name }) => name))}. Stop every instance first. ` +
        'One that has a name, or has crashed, stays in the group until its session timeout has passed.';
      if (!flags.dryRun) throw new RxactlyError(running);
      remark(running);
    }
    const plan = await withProgress('Planning', () => planReset(app, request, cluster));
    const summary = summaryOf(plan);
    await (flags.json ? remark : print)(summaryText(summary));
    if (!flags.dryRun) {
      await confirm(`\nReset "${app.name}"?`, flags);
      await withProgress('Taking the group', (tell) => applyReset(plan, cluster, tell));
    }
    if (flags.json) return printJson({ ...summary, applied: !flags.dryRun });
    return print(flags.dryRun ? '\nNothing was changed.' : `\n"${app.name}" is reset, and can be started.`);
  });
}
