import { destination, pino, stdTimeFunctions, type Logger } from 'pino';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

type Fields = Record<string, string | number | undefined>;

/** JSON lines on stdout. Fields are flat, so that no object can bring a secret along. */
export class Log {
  private readonly lines: Logger;

  constructor(level: LogLevel) {
    this.lines = pino(
      { level, timestamp: stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
      // A log on a full disk must not fail the call that writes to it. Its lines follow once there is room.
      destination({ sync: true }).on('error', () => {}),
    );
  }

  get showsDebug(): boolean {
    return this.lines.isLevelEnabled('debug');
  }

  debug(fields: Fields, message: string): void {
    this.lines.debug(fields, message);
  }

  info(fields: Fields, message: string): void {
    this.lines.info(fields, message);
  }

  warn(fields: Fields, message: string): void {
    this.lines.warn(fields, message);
  }

  /** Logs only the stack: a database error's other properties hold the query's parameters. */
  error(error: unknown, message: string): void {
    this.lines.error({ error: error instanceof Error ? error.stack : String(error) }, message);
  }

  /** For the few lines that an operator needs whatever the level. */
  always(fields: Fields, message: string): void {
    this.lines.child({}, { level: 'info' }).info(fields, message);
  }
}

/** A system error's message. A failed connection to several addresses has only a code. */
export function reasonOf(error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  return message || String(code);
}
