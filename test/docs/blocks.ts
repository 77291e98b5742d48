import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const root = join(import.meta.dirname, '../..');

export interface Block {
  readonly language: string;
  /** Preceded by as many empty lines as come before it on its page, so that a message's line is the page's. */
  readonly code: string;
}

const FENCED = /^( *)(`{3,})(\S*).*\n([^]*?)^\1\2 *$/gm;

export function blocksOf(markdown: string): Block[] {
  return [...markdown.matchAll(FENCED)].map(({ 1: indent, 3: language, 4: code, index }) => ({
    language,
    code: '\n'.repeat(markdown.slice(0, index).split('\n').length) + code.replace(new RegExp(`^${indent}`, 'gm'), ''),
  }));
}

/** By path from the root. */
export function readPages(): Map<string, Block[]> {
  const under = (folder: string) =>
    readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, String(file)));
  const paths = [...readdirSync(root), ...under('docs'), ...under('examples')];
  const pages = paths.filter((path) => path.endsWith('.md') && !path.includes('node_modules'));
  return new Map(
    pages.map((path) => [path, blocksOf(readFileSync(join(root, path), 'utf8').replaceAll('\r\n', '\n'))]),
  );
}
