import type { Handler } from '../state/spool/request.js';

/** Every kind of request that the agent takes. They are loaded only when a request waits. */
export async function loadHandlers(): Promise<Handler[]> {
  return [
    ...(await import('../threads/handlers.js')).THREAD_HANDLERS,
    ...(await import('../exceptions/handlers.js')).EXCEPTION_HANDLERS,
  ];
}
