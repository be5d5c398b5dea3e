import { Anchor, Stack } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import { count } from '../../parts/text.js';

interface ShortenedProps<T> {
  items: readonly T[];
  first?: number;
  children: (item: T) => ReactNode;
}

/** A list that shows its first few items, and the rest on request. */
export function Shortened<T>({ items, first = 8, children }: ShortenedProps<T>): ReactNode {
  const [all, setAll] = useState(false);
  return (
    <>
      <Stack component="ul" gap={6} m={0} p={0} style={{ listStyle: 'none' }}>
        {items.slice(0, all ? undefined : first).map((item, index) => (
          <li key={index}>{children(item)}</li>
        ))}
      </Stack>
      {items.length > first && (
        <Anchor
          component="button"
          type="button"
          w="fit-content"
          aria-expanded={all}
          onClick={() => setAll(!all)}
        >
          {all ? 'Show fewer' : `Show ${count(items.length - first)} more`}
        </Anchor>
      )}
    </>
  );
}
