/** Socket errors, and the SQLSTATE classes for a lost connection, a shutdown and a lack of resources. */
const OUTAGE_CODE = /^(E(CONN|HOST|NET|AI_)\w+|ENOTFOUND|ETIMEDOUT|EPIPE|08...|53...|57P0.)$/;
const OUTAGE_MESSAGE =
  /Connection terminated|timeout exceeded when trying to connect|not queryable|already released/;

/** Whether the database is out of reach for now, rather than the query being wrong. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  // PostgreSQL's severity for whatever ends or refuses a session.
  if ('severity' in error && error.severity === 'FATAL') return true;
  return OUTAGE_CODE.test((error as NodeJS.ErrnoException).code ?? '') || OUTAGE_MESSAGE.test(error.message);
}
