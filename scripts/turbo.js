// Runs turbo with its telemetry off, in any shell.
import { createRequire } from 'node:module';

process.env.TURBO_TELEMETRY_DISABLED = '1';
process.env.TURBO_TELEMETRY_MESSAGE_DISABLED = '1';
createRequire(import.meta.url)('turbo');
