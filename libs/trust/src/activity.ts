// A batch of activity is signed by the device, like a report, and travels apart from reports so that it never delays one.
import { activityCountSchema, omittedActivitySchema, sessionCountSchema } from '@lockstep/model';
import * as z from 'zod';
import {
  counterSchema,
  openFromDevice,
  signDocument,
  timeSchema,
  type Checked,
  type DocumentKind,
  type Verified,
} from './document.js';
import type { PublicKey, Signer } from './keys.js';
import { MAX_ACTIVITY_ENTRIES, MAX_BYTES } from './limits.js';

/** Each count is what happened since the batch before, so the server adds it to what it has. */
const activityBatchSchema = z.object({
  device: z.uuid(),
  /** Rises with every batch. The server ignores one that does not rise, so a batch can be sent twice. */
  counter: counterSchema,
  /** When it was signed, by the device's clock. */
  at: timeSchema,
  counts: z.array(activityCountSchema).max(MAX_ACTIVITY_ENTRIES),
  sessions: z.array(sessionCountSchema).max(MAX_ACTIVITY_ENTRIES),
  omitted: z.array(omittedActivitySchema).max(MAX_ACTIVITY_ENTRIES),
});
export type ActivityBatch = z.infer<typeof activityBatchSchema>;

const ACTIVITY: DocumentKind<ActivityBatch> = {
  name: 'activity batch',
  typ: 'lockstep-activity+jws',
  maxBytes: MAX_BYTES.activity,
  schema: activityBatchSchema,
};

export function signActivity(batch: ActivityBatch, deviceKey: Signer): Promise<string> {
  return signDocument(ACTIVITY, batch, deviceKey);
}

/** The caller still has to check that the counter rose. */
export function verifyActivity(
  jws: string,
  device: { id: string; publicKey: PublicKey },
): Promise<Checked<Verified<ActivityBatch>>> {
  return openFromDevice(ACTIVITY, jws, device);
}
