// The pieces that the overview's cards share.
import { Anchor, Box } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import classes from './overview.module.css';

/** A line that opens what it tells of. */
export function LinkRow({ to, children }: { to: string; children: ReactNode }): ReactNode {
  return (
    <Anchor component={Link} to={to} className={classes.row} underline="never">
      {children}
    </Anchor>
  );
}

export function SeeAll({ to, children }: { to: string; children: ReactNode }): ReactNode {
  return (
    <Anchor component={Link} to={to} fw={500}>
      {children}
    </Anchor>
  );
}

/** Repeats figures that stand beside it in words. Even one device in many shows. */
export function ShareBar({ parts }: { parts: { color: string; value: number }[] }): ReactNode {
  return (
    <div className={classes.bar} aria-hidden>
      {parts.map(({ color, value }, index) => value > 0 && <Box key={index} bg={color} flex={value} />)}
    </div>
  );
}
