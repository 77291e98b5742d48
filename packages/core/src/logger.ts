/** `console` and winston fit as they are, and so does any logger with these methods that takes a message first. */
export interface Logger {
  debug?(message: string): void;
  info?(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

/** A library keeps quiet unless something needs attention. */
export const defaultLogger: Logger = {
  warn: (message) => console.warn(`[rxactly] ${message}`),
  error: (message) => console.error(`[rxactly] ${message}`),
};
