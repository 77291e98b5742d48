import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';

test('types follow from a schema written as const', () => {
  const { config } = ts.readConfigFile(join(import.meta.dirname, '../../../../tsconfig.json'), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(
    config.compilerOptions,
    join(import.meta.dirname, '../../../..'),
  );
  const program = ts.createProgram([join(import.meta.dirname, 'avro-value.types.ts')], options);
  const problems = program.getSemanticDiagnostics(program.getSourceFile(program.getRootFileNames()[0]));
  expect(problems.map((problem) => ts.formatDiagnostic(problem, ts.createCompilerHost(options)))).toEqual([]);
});
