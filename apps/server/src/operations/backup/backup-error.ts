/** Why a backup is not taken or restored. `lockstep` prints the code and the message. */
export class BackupError extends Error {
  constructor(
    readonly code:
      | 'not-a-backup'
      | 'truncated-backup'
      | 'altered-backup'
      | 'newer-backup'
      | 'wrong-master-key'
      | 'database-not-empty'
      | 'no-database'
      | 'schema-changed',
    message: string,
  ) {
    super(message);
  }
}
