import pino from 'pino';
import { harmless } from './terminal';

export interface LogFlags {
  readonly json?: boolean;
  readonly logLevel?: string;
  readonly logFormat?: 'json' | 'text';
}

/** Writes each line at once, so that none is lost at exit and those of workers do not mix. */
export function openLogs({ json, logLevel = 'info', logFormat }: LogFlags): pino.Logger {
  const isText = !json && (logFormat ? logFormat === 'text' : process.stdout.isTTY);
  const output = pino.destination({ dest: 1, sync: true });
  return pino(
    { level: logLevel, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    isText ? { write: (line) => void output.write(asText(line)) } : output,
  );
}

function asText(line: string): string {
  const { time, level, msg, error } = JSON.parse(line) as Record<'time' | 'level' | 'msg', string> & {
    error?: { stack?: string };
  };
  return harmless(`${time} ${level.padEnd(5)} ${msg}\n${error?.stack ? `${error.stack}\n` : ''}`);
}
