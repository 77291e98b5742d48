import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import ts from 'typescript';
import { type Block, root } from './blocks';

export const isScript = ({ language }: Block) => ['ts', 'js'].includes(language);

/**
 * Compiles all pages as one program, and gives each page's errors. A block is a module, which also sees the names
 * of the blocks before it, and those that `given/PAGE.ts` exports.
 */
export function compile(pages: ReadonlyMap<string, Block[]>): Map<string, string[]> {
  const modules = new Map([...pages].map(([page, blocks]) => [page, modulesOf(page, blocks.filter(isScript))]));
  const texts = new Map([...modules.values()].flatMap((ofPage) => [...ofPage]));
  const { config } = ts.readConfigFile(join(root, 'tsconfig.json'), ts.sys.readFile);
  const options: ts.CompilerOptions = {
    ...ts.convertCompilerOptionsFromJson(config.compilerOptions, root).options,
    // A block's names are passed on without knowing which are types.
    verbatimModuleSyntax: false,
    experimentalDecorators: true,
    typeRoots: [join(root, 'node_modules/@types')],
    paths: { rxactly: [join(root, 'src/index.ts')], 'rxactly/*': [join(root, 'src/*.ts')] },
  };
  const host = ts.createCompilerHost(options);
  host.fileExists = (file) => texts.has(file) || ts.sys.fileExists(file);
  host.readFile = (file) => texts.get(file) ?? ts.sys.readFile(file);
  const program = ts.createProgram([...texts.keys()], options, host);

  const errorsIn = (file: string, page: string) => {
    const source = program.getSourceFile(file)!;
    return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].map((error) => {
      const { line } = source.getLineAndCharacterOfPosition(error.start ?? 0);
      const place = file === givenFor(page) ? file : page;
      return `${place}:${line + 1}: ${ts.flattenDiagnosticMessageText(error.messageText, '\n')}`;
    });
  };
  return new Map(
    [...modules].map(([page, files]) => [page, [...files.keys()].flatMap((file) => errorsIn(file, page))]),
  );
}

function givenFor(page: string): string {
  const name = basename(page) === 'README.md' && page !== 'README.md' ? basename(dirname(page)) : basename(page, '.md');
  return join(import.meta.dirname, 'given', `${name.toLowerCase()}.ts`);
}

/** Texts by file name. */
function modulesOf(page: string, blocks: readonly Block[]): Map<string, string> {
  const modules = new Map<string, string>();
  /** By name, the statement that imports it. */
  const inScope = new Map<string, string>();
  const given = givenFor(page);
  if (existsSync(given)) {
    modules.set(given, readFileSync(given, 'utf8'));
    for (const name of namesIn(modules.get(given)!, 'exported'))
      inScope.set(name, `import { ${name} } from ${JSON.stringify(given)};`.replace('.ts"', '"'));
  }
  for (const [index, { code }] of blocks.entries()) {
    const stem = join(import.meta.dirname, `${page.replace(/\W/g, '-')}-${index}`);
    const own = namesIn(code, 'declared');
    const imports = [...inScope].flatMap(([name, statement]) => (own.includes(name) ? [] : statement));
    const exports = `export { ${own.map((name) => `${name} as $${name}`).join()} };`;
    modules.set(`${stem}.ts`, [code, ...imports, exports].join('\n'));
    for (const name of own) inScope.set(name, `import { $${name} as ${name} } from ${JSON.stringify(stem)};`);
  }
  return modules;
}

/** The names at the top level of a module. */
function namesIn(code: string, which: 'declared' | 'exported'): string[] {
  const names = new Set<string>();
  const visit = (node: ts.Node): void => {
    const { name } = node as { name?: ts.Node };
    if (name && ts.isIdentifier(name)) names.add(name.text);
    // `import a, { b }` has a name and a list.
    if (ts.isImportClause(node) && node.namedBindings) visit(node.namedBindings);
    else if (name) visit(name);
    else if (HOLDS_NAMES.some((test) => test(node))) node.forEachChild(visit);
  };
  for (const statement of ts.createSourceFile('block.ts', code, ts.ScriptTarget.Latest).statements) {
    const modifiers = ts.canHaveModifiers(statement) ? (ts.getModifiers(statement) ?? []) : [];
    const isExported = modifiers.some(({ kind }) => kind === ts.SyntaxKind.ExportKeyword);
    if (ts.isExportDeclaration(statement) ? which === 'exported' : which === 'declared' || isExported) visit(statement);
  }
  return [...names];
}

const HOLDS_NAMES = [
  ...[ts.isImportDeclaration, ts.isNamedImports, ts.isExportDeclaration, ts.isNamedExports],
  ...[ts.isVariableStatement, ts.isVariableDeclarationList, ts.isObjectBindingPattern, ts.isArrayBindingPattern],
];
