import { editText, type Edit } from '@lockstep/editing';
import type { DraftCheck } from '@lockstep/protocol';
import { LOCK_NAMES, type JsonObject } from '@lockstep/model';
import { Alert, Stack } from '@mantine/core';
import { notifications } from '@mantine/notifications';
import { useState, type ReactNode } from 'react';
import classes from '../editor.module.css';
import { isBare } from '../text/policy-text.js';
import { AudienceFields } from './audience-fields.js';
import { ExtensionFields } from './extension-fields.js';
import { LockFields } from './lock-fields.js';

interface PolicyFormProps {
  draft: { file: string; text: string };
  /** The text's value, or null while it cannot be read. */
  policy: JsonObject | null;
  check: DraftCheck | undefined;
  isNew: boolean;
  parents: string[];
  onChange: (text: string) => void;
}

const TEXT_ONLY = 'The form cannot change this as it is written. Change it in the text.';

export function PolicyForm({ draft, policy, check, isNew, parents, onChange }: PolicyFormProps): ReactNode {
  // Text is ill-formed halfway through most edits, and the form should not blink.
  const [shown, setShown] = useState(policy ?? {});
  if (policy && policy !== shown) setShown(policy);
  const edit = (...edits: Edit[]): string | null => {
    let text: string | null = draft.text;
    for (const each of edits) text &&= editText({ file: draft.file, text }, each);
    if (text !== null) onChange(text);
    else notifications.show({ color: 'red', message: TEXT_ONLY });
    return text === null ? TEXT_ONLY : null;
  };
  const model = { policy: shown, check, edit };
  return (
    <Stack gap="sm" className={classes.form} role="group" aria-label="Form" tabIndex={policy ? undefined : 0}>
      {!policy && (
        <Alert role="note" color="gray" p="xs" className={classes.waiting}>
          The form waits until the text is well-formed again.
        </Alert>
      )}
      <fieldset disabled={!policy} className={classes.fields}>
        {!isBare(shown) && <AudienceFields model={model} isNew={isNew} parents={parents} />}
        {LOCK_NAMES.map((name) => (
          <LockFields key={name} name={name} model={model} />
        ))}
        {!isBare(shown) && <ExtensionFields model={model} />}
      </fieldset>
    </Stack>
  );
}
