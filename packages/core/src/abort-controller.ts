import { setMaxListeners } from 'node:events';

/** A controller for a signal that every partition listens to, which Node would otherwise take for a leak. */
export function sharedAbortController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(Number.MAX_SAFE_INTEGER, controller.signal);
  return controller;
}
