import { describePlan } from '@rxactly/core/topology/description';
import { loadAppFile, plansOf } from '../app-file';
import { aclCommands } from '../describe/acl-commands';
import { asMermaid } from '../describe/mermaid';
import { asText } from '../describe/text';
import type { CommonFlags } from '../flags';
import { print, printJson } from '../terminal';

interface DescribeFlags extends CommonFlags {
  readonly mermaid?: boolean;
  readonly acls?: string;
}

export async function describe(app: string, flags: DescribeFlags): Promise<void> {
  const topologies = plansOf(await loadAppFile(app, flags)).map(describePlan);
  if (flags.json) return printJson({ topologies });
  if (flags.mermaid) return print(asMermaid(topologies));
  if (flags.acls !== undefined) return print(...aclCommands(topologies, flags.acls));
  return print(topologies.map(asText).join('\n\n'));
}
