import { newLabelsSchema } from '@lockstep/protocol';
import type { Labels } from '@lockstep/model';

export type LabelChanges = { set: Labels; remove: string[] } | { problem: string };

export function labelLines(labels: Labels): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join('\n');
}

/** Only what the person changed, so that a label which someone else set meanwhile stays. */
export function labelChanges(before: Labels, text: string): LabelChanges {
  const after = new Map<string, string>();
  for (const line of text.split('\n').filter((each) => each.trim())) {
    const [, key, value] = /^\s*([^=]*?)\s*=\s*(\S.*?)\s*$/.exec(line) ?? [];
    if (!key || !value) return { problem: `Write "${line}" as key=value.` };
    if (after.has(key)) return { problem: `The label ${key} is given twice.` };
    const issue = (
      newLabelsSchema.keyType.safeParse(key).error ?? newLabelsSchema.valueType.safeParse(value).error
    )?.issues[0];
    if (issue) return { problem: `"${line}": ${issue.message}.` };
    after.set(key, value);
  }
  return {
    set: Object.fromEntries([...after].filter(([key, value]) => before[key] !== value)),
    remove: Object.keys(before).filter((key) => !after.has(key)),
  };
}
