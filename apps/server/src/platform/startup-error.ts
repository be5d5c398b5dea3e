/** A reason not to start that the operator can mend. It is printed as it stands, with no stack trace. */
export class StartupError extends Error {
  readonly code = 'cannot-start';
}

/** A system error's message. A failed connection to several addresses has only a code. */
export function reasonOf(error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  return message || String(code);
}
