import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { UsageError } from './failure';

export type Exports = Readonly<Record<string, unknown>>;

export type Import = (specifier: string) => Promise<unknown>;

let compilesTypeScript = false;
let importModule: Import;

/** The build turns each `import()` into a `require`, which cannot load every module. So the real one is handed in. */
export function importWith(realImport: Import): void {
  importModule = realImport;
}

/** Loads a file of the user's into this process's own module cache, so that both get the same rxactly. */
export async function loadModule(file: string): Promise<Exports> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new UsageError(`There is no file ${file}.`);
  if (!/\.[cm]?[jt]sx?$/.test(file)) throw new UsageError(`${file} is not a TypeScript or JavaScript file.`);
  if (/tsx?$/.test(file) && !compilesTypeScript) {
    compilesTypeScript = true;
    process.setSourceMapsEnabled(true);
    await importModule('tsx');
  }
  try {
    return exportsOf((await importModule(pathToFileURL(resolve(file)).href)) as Exports);
  } catch (cause) {
    throw new UsageError(`Could not load ${file}: ${cause instanceof Error ? cause.message : String(cause)}`, {
      cause,
    });
  }
}

/** A module that was compiled to CommonJS has its exports under `default`. */
function exportsOf(module: Exports): Exports {
  const inner = module.default as Exports | undefined;
  return inner?.__esModule ? inner : module;
}
