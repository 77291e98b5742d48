import { checkOptionNames } from '../options';
import type { StoreOptions } from '../state/store';

/** For a step whose state has a shape that rxactly owns. */
export interface NamedOptions {
  /** Names the step's state and its changelog topic. Letters, digits, `-` and `_`. */
  readonly name: string;
}

/** For a step that stores values of the user's. */
export type StateOptions<S> = NamedOptions & Pick<StoreOptions<S>, 'version' | 'migrate' | 'codec'>;

/** Checks a step's options, and picks those that belong to its store. */
export function stateOptionsOf<S>(kind: string, options: StateOptions<S>, ...others: string[]): StateOptions<S> {
  checkOptionNames(`${kind}()`, options, ['name', ...others, 'version', 'migrate', 'codec']);
  const { name, version, migrate, codec } = options;
  return { name, version, migrate, codec };
}
