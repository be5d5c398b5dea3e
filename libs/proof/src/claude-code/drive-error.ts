export type DriveErrorCode =
  'invalid-fixture' | 'program-missing' | 'no-namespace' | 'client-failed' | 'timed-out' | 'probe-not-run';

/** The run shows nothing about the settings: neither that they allow something nor that they block it. */
export class DriveError extends Error {
  override readonly name = 'DriveError';

  constructor(
    readonly code: DriveErrorCode,
    message: string,
  ) {
    super(message);
  }
}
