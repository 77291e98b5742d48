import { join } from 'node:path';
import ts from 'typescript';
import { expect, it } from 'vitest';

it('carries types through the durable operators, and refuses wrong ones', { timeout: 120_000 }, () => {
  const root = join(import.meta.dirname, '../../../..');
  const files = ['durable.types.ts', '../windows/windowed.types.ts', '../joins/joins.types.ts'].map((file) =>
    join(import.meta.dirname, file),
  );
  const { config } = ts.readConfigFile(join(root, 'tsconfig.json'), ts.sys.readFile);
  const program = ts.createProgram(files, ts.parseJsonConfigFileContent(config, ts.sys, root).options);
  const problems = files.flatMap((file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file)));
  expect(ts.formatDiagnostics(problems, ts.createCompilerHost({}))).toBe('');
});
