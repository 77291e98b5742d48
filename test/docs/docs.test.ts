import { spawnSync } from 'node:child_process';
import { beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { type Block, blocksOf, readPages } from './blocks';
import { compile, isScript } from './compile';

/** Output, traces and diagrams. */
const NOT_CODE = ['', 'text', 'mermaid'];

/** Each throws on a mistake. */
const PARSERS: Record<string, (code: string) => void> = {
  json: (code) => JSON.parse(code),
  yaml: (code) => expect(parseAllDocuments(code).flatMap(({ errors }) => errors)).toEqual([]),
  sh: (code) => expect(spawnSync('bash', ['-n'], { input: code, encoding: 'utf8' })).toMatchObject({ status: 0 }),
};

const fenced = (...codes: string[]) => blocksOf(codes.map((code) => `Text\n\`\`\`ts\n${code}\n\`\`\`\n`).join(''));
const pages = readPages();
const mistaken = fenced("import { text } from 'rxactly';\nconst { a } = { a: 1 };", 'text(a);', 'const a = 2;\nb;');
let errors: Map<string, string[]>;
beforeAll(() => void (errors = compile(new Map([...pages, ['mistaken.md', mistaken]]))), 240_000);

test.each([...pages])('the code in %s compiles', (page, blocks: Block[]) => {
  expect(errors.get(page)!.join('\n')).toBe('');
  for (const { language, code } of blocks.filter((block) => !isScript(block) && !NOT_CODE.includes(block.language))) {
    expect(Object.keys(PARSERS), 'A language needs a check of its own').toContain(language);
    PARSERS[language](code);
  }
});

test('a mistake is found, at its line of the page', () => {
  expect(errors.get('mistaken.md')).toEqual([
    'mistaken.md:8: Expected 0 arguments, but got 1.',
    "mistaken.md:13: Cannot find name 'b'.",
  ]);
});
