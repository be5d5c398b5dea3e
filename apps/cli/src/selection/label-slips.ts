// Warns of labels that are probably typing mistakes, before a command acts on them.
import type { Labels } from '@lockstep/model';
import { labelRoutes, newLabelsSchema, type Client, type LabelSlip } from '@lockstep/protocol';
import { askYesOrNo, canAsk, plain, style, usageError } from '@lockstep/terminal';

/** The `match` of a policy file. */
export interface Selector {
  file: string;
  match: Labels;
}

/** Call it before labels are given to a device, or to a token that enrols devices. */
export async function confirmLabels(client: Client, labels: Labels = {}, device?: string): Promise<void> {
  await confirm(await warnOfLabels(client, labels, device));
}

/** Of a device's labels. Says whether it warned. */
export async function warnOfLabels(client: Client, labels: Labels, device?: string): Promise<boolean> {
  if (!isCheckable(labels)) return false;
  return warn((await client.call(labelRoutes.checkLabels, { body: { labels, device } })).slips);
}

/** Call it before policies are published. */
export async function confirmSelectors(client: Client, policies: readonly Selector[]): Promise<void> {
  await confirm(await warnOfSelectors(client, policies));
}

/** Says whether it warned. */
export async function warnOfSelectors(client: Client, policies: readonly Selector[]): Promise<boolean> {
  let warned = false;
  for (const policy of policies)
    warned = warn(await selectorSlips(client, policy.match), `${policy.file}, match: `) || warned;
  return warned;
}

/** Call it with the `--label` of a command that only reads. */
export async function warnOfFilter(client: Client, labels: Labels = {}): Promise<void> {
  warn(await selectorSlips(client, labels));
}

async function selectorSlips(client: Client, labels: Labels): Promise<LabelSlip[]> {
  return isCheckable(labels)
    ? (await client.call(labelRoutes.checkSelector, { body: { labels } })).slips
    : [];
}

/** Ill-formed labels are left to the command's own call, whose refusal names the field. */
function isCheckable(labels: Labels): boolean {
  return Object.keys(labels).length > 0 && newLabelsSchema.safeParse(labels).success;
}

function warn(slips: readonly LabelSlip[], where = ''): boolean {
  for (const { message } of slips)
    process.stderr.write(`${style.yellow('warning:')} ${plain(where + message)}\n`);
  return slips.length > 0;
}

/** A near miss may be meant, so a script goes on. A person is asked. */
async function confirm(warned: boolean): Promise<void> {
  if (warned && canAsk() && !(await askYesOrNo('Go on with the labels as written?')))
    throw usageError(
      'Nothing was changed. Correct the labels, giving each on its own, and run the command again.',
    );
}
