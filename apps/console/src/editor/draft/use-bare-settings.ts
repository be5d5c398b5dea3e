import { readPolicyText } from '@lockstep/editing';
import type { JsonObject } from '@lockstep/model';
import { notifications } from '@mantine/notifications';
import { useState } from 'react';
import { withPastedSettings } from '../text/pasted-settings.js';
import { isBare } from '../text/policy-text.js';

interface Text {
  file: string;
  text: string;
}

export interface BareSettings {
  /** What began as a policy is now bare settings, which would reach every device with no hardening. */
  lostPolicy: boolean;
  /** Bare settings, inside the policy as it last stood. Null for any other text. */
  wrap: (text: string) => string | null;
}

/** A policy that was published as bare settings may stay so. Any other keeps its name, labels and hardening. */
export function useBareSettings(start: Text, draft: Text, value: JsonObject | null): BareSettings {
  const [lastPolicy, setLastPolicy] = useState(() =>
    isBare(readPolicyText(start) ?? {}) ? null : start.text,
  );
  if (lastPolicy !== null && value && !isBare(value) && lastPolicy !== draft.text) setLastPolicy(draft.text);
  return {
    lostPolicy: lastPolicy !== null && value !== null && isBare(value),
    wrap(text) {
      const wrapped = lastPolicy && withPastedSettings({ file: draft.file, text: lastPolicy }, text);
      if (wrapped)
        notifications.show({ message: "These are now the policy's settings. Check its name and labels." });
      return wrapped;
    },
  };
}
