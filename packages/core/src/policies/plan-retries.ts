import { ConfigError } from '../errors';
import type { StoreDefinition } from '../state/store';
import type { GraphNode, SourceNode } from '../topology/graph';
import { waitingStores } from './waiting-records';

/** Where the records of one part wait, whichever of its steps they failed in. */
export interface PlannedRetries {
  readonly stores: readonly StoreDefinition[];
  readonly maxWaiting: number;
}

/**
 * One policy may cover several parts, and each needs a store of its own. The first that reads the user's topics takes
 * the policy's name, and the others add what they read. `relayNames` holds the sources that read internal topics.
 */
export function planRetries(
  app: string,
  parts: readonly (readonly GraphNode[])[],
  relayNames: ReadonlyMap<GraphNode, string>,
): (PlannedRetries | undefined)[] {
  const taken = new Set<string>();
  return parts.map((nodes) => {
    const all = nodes.flatMap((node) => node.onError?.retries ?? []);
    if (all.length === 0) return undefined;
    const { name } = all[0];
    const other = all.find((one) => one.name !== name);
    if (other) {
      throw new ConfigError(
        `In "${app}", retryLater "${name}" and "${other.name}" cover steps that handle the same records, which wait in ` +
          'one store. Give both the same name. Their other options may differ.',
      );
    }
    const sources = nodes.filter((node): node is SourceNode => node.type === 'source');
    const external = sources.find((node) => !relayNames.has(node));
    const read = external ? String(external.topics).replace(/[^\w-]/g, '_') : relayNames.get(sources[0]);
    const storeName = external && !taken.has(name) ? name : `${name}-${read}`;
    taken.add(storeName);
    return { stores: waitingStores(storeName), maxWaiting: Math.min(...all.map((one) => one.maxWaiting)) };
  });
}
