#!/usr/bin/env node
import { createRequire } from 'node:module';

// Not `import`, which would first scan the whole bundle for its exports.
await createRequire(import.meta.url)('../dist/cli.cjs').main((specifier) => import(specifier));
