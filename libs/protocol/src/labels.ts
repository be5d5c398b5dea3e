import * as z from 'zod';

export const labelKeySchema = z
  .string()
  .regex(/^[A-Za-z0-9][\w./-]{0,62}$/, 'a label key is up to 63 letters, digits and . _ / -');

const labelValueSchema = z
  .string()
  .min(1)
  .max(255)
  .regex(/^\P{Cc}*$/u, 'a label value holds no control characters');

/** Labels as an administrator may give them. */
export const newLabelsSchema = z
  .record(labelKeySchema, labelValueSchema)
  .refine((labels) => Object.keys(labels).length <= 64, 'at most 64 labels');
