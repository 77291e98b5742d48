import { defineConfig, type Rolldown } from 'tsdown';

/** The code exists once, as CommonJS, so that a program which both imports and requires it gets the same classes. */
const esmEntries: Rolldown.Plugin = {
  name: 'esm-entries',
  generateBundle(_options, bundle) {
    for (const chunk of Object.values(bundle)) {
      if (chunk.type !== 'chunk' || !chunk.isEntry || !chunk.fileName.endsWith('.cjs')) continue;
      const emit = (extension: string, source: string): string =>
        this.emitFile({ type: 'asset', fileName: chunk.name + extension, source });
      emit('.js', `import entry from './${chunk.fileName}';\nexport const { ${chunk.exports.join(', ')} } = entry;\n`);
      emit('.d.ts', `export * from './${chunk.fileName}';\n`);
    }
  },
};

const CLASS_AS_VAR = /^var (?=[\w$]+ = class\b)/gm;
const EXPORT_AS_GETTER =
  /^Object\.defineProperty\(exports, .([\w$]+)., \{\s*enumerable: true,\s*get: function ?\(\) \{\s*return ([\w$]+);\s*\}\s*\}\);/gm;

/** The bundler writes classes and a chunk's exports as if they could change, which V8 then checks at each use. */
const constantBindings: Rolldown.Plugin = {
  name: 'constant-bindings',
  renderChunk: (code) =>
    code
      .replace(CLASS_AS_VAR, 'const ')
      .replace(EXPORT_AS_GETTER, (getter, name: string, local: string) =>
        code.includes(`\nlet ${local}`) ? getter : `exports.${name} = ${local};`,
      ),
};

export default defineConfig({
  entry: 'src/*.ts',
  format: 'cjs',
  dts: { eager: true },
  hash: false,
  checks: { legacyCjs: false, pluginTimings: false },
  report: false,
  deps: { onlyBundle: [] },
  plugins: [esmEntries, constantBindings],
  outputOptions: (options, _format, { cjsDts }) => ({
    ...options,
    chunkFileNames: 'chunks/[name].cjs',
    // Jest's sandbox has no import().
    dynamicImportInCjs: false,
    // A call from one chunk into another is slower, so all that a record passes through shares one.
    ...(!cjsDts && { codeSplitting: { groups: [{ name: 'engine', test: /packages[\\/](core|kafka)[\\/]src[\\/]/ }] } }),
  }),
});
