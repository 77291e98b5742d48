import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import tseslint from 'typescript-eslint';

const source = ['src/**/*.ts', 'packages/*/src/**/*.ts'];
const tests = ['test/**', 'packages/*/test/**', '**/*.test.ts'];

const layers = {
  kafkajs: { regex: '^kafkajs/', message: "Only packages/kafka/src/kafkajs touches kafkajs's internals." },
  byPath: {
    regex: '^(\\.\\./)+(packages/)?(core|kafka|avro|testing|databases|monitor|cli)/(src|test)/',
    message: 'Import another workspace by its name.',
  },
  root: { regex: '^rxactly(/|$)', message: 'The package is built from the source, so the source cannot import it.' },
  core: { regex: '^@rxactly/', message: 'The core imports no other workspace.' },
};

/** Refuses these imports, also as `import()`. */
const without = (...patterns) => ({
  'no-restricted-imports': ['error', { patterns }],
  'no-restricted-syntax': [
    'error',
    ...patterns.map(({ regex, message }) => ({
      selector: `ImportExpression[source.value=/${regex.replaceAll('/', '\\x2f')}/]`,
      message,
    })),
  ],
});

export default defineConfig(
  globalIgnores(['dist', 'bench/judge']),
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: source,
    extends: [tseslint.configs.recommendedTypeCheckedOnly],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      // Hot paths throw signals that are always caught. They are not Errors, whose stack costs microseconds.
      '@typescript-eslint/only-throw-error': 'off',
      'no-throw-literal': 'error',
      '@typescript-eslint/prefer-promise-reject-errors': ['error', { allowThrowingUnknown: true }],
      // `async` also turns a throw into a rejection, where an interface asks for a promise.
      '@typescript-eslint/require-await': 'off',
      // Codecs and the like are objects of closures, declared with method syntax.
      '@typescript-eslint/unbound-method': 'off',
      // It calls assertions needless without which tsc fails.
      '@typescript-eslint/no-unnecessary-type-assertion': 'off',
      ...without(layers.kafkajs, layers.byPath, layers.root),
    },
  },
  { files: ['packages/core/src/**/*.ts'], rules: without(...Object.values(layers)) },
  { files: ['packages/kafka/src/kafkajs/**/*.ts'], rules: without(layers.byPath, layers.root) },
  { files: tests, rules: { '@typescript-eslint/no-explicit-any': 'off' } },
  {
    files: ['**/*.js'],
    // Node's own globals are those of the process that lints.
    languageOptions: {
      globals: Object.fromEntries(Object.getOwnPropertyNames(globalThis).map((name) => [name, false])),
    },
  },
  {
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
);
