import { useState } from 'react';
import * as z from 'zod';
import { useSession } from '../../api/session.js';

export const draftSchema = z.object({
  file: z.string(),
  text: z.string(),
  /** The text in force when it was begun or last merged. Null if there was none. */
  base: z.string().nullable(),
  /** The text of a monitored or staged revision that its author knows of. */
  seen: z.string().optional(),
  /** The text of one that it was begun from or merged with. */
  taken: z.string().optional(),
});
export type Draft = z.infer<typeof draftSchema>;

export interface KeptDraft {
  /** Null until something is edited. */
  draft: Draft | null;
  /** Null discards it. */
  keep: (draft: Draft | null) => void;
  /** It was left by an earlier visit. */
  restored: boolean;
  /** The browser refused to store it. */
  unsaved: boolean;
}

/** The tab's own copy comes first, so that two tabs on one policy each keep theirs through a reload. */
const stores = (): Storage[] => [sessionStorage, localStorage];

function load(key: string): Draft | null {
  try {
    const stored = stores()
      .map((store) => store.getItem(key))
      .find(Boolean);
    return draftSchema.parse(JSON.parse(stored ?? ''));
  } catch {
    return null;
  }
}

function save(key: string, draft: Draft | null): boolean {
  try {
    for (const store of stores()) {
      if (draft) store.setItem(key, JSON.stringify(draft));
      else store.removeItem(key);
    }
    return true;
  } catch {
    return false;
  }
}

/** One person's unpublished text, kept in the browser at every keystroke. `slot` must not change. */
export function useDraft(slot: string): KeptDraft {
  const { root, name } = useSession();
  const key = `lockstep-draft:${JSON.stringify([root, name, slot])}`;
  const [state, setState] = useState(() => {
    const draft = load(key);
    return { draft, restored: draft !== null, unsaved: false };
  });
  const keep = (draft: Draft | null): void => {
    const unsaved = !save(key, draft) && draft !== null;
    setState(({ restored }) => ({ draft, restored: restored && draft !== null, unsaved }));
  };
  return { ...state, keep };
}
