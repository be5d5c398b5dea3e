/** One JSON object a line, on stderr. */
export function log(level: 'info' | 'warn' | 'error', event: string, msg: string): void {
  process.stderr.write(`${JSON.stringify({ level, time: new Date().toISOString(), event, msg })}\n`);
}
