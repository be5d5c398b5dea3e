// The fields of the forms that make tokens and give roles.
import { ROLES, type Role } from '@lockstep/protocol';
import { Alert, NativeSelect, Stack, Text } from '@mantine/core';
import { KeyRound } from 'lucide-react';
import type { ReactNode } from 'react';
import { CopyBlock } from '../parts/copy.js';
import { count } from '../parts/text.js';

export const DAY_SECONDS = 86_400;

const LIFETIMES = [1, 7, 30, 90, 365].map((days) => ({
  value: String(days * DAY_SECONDS),
  label: count(days, 'day'),
}));

interface LifetimeInputProps {
  seconds: number;
  onChange: (seconds: number) => void;
}

export function LifetimeInput({ seconds, onChange }: LifetimeInputProps): ReactNode {
  return (
    <NativeSelect
      label="Valid for"
      data={LIFETIMES}
      value={String(seconds)}
      onChange={(event) => onChange(Number(event.currentTarget.value))}
    />
  );
}

const MAY: Record<Role, string> = {
  admin: 'does everything',
  author: 'publishes policies',
  approver: 'decides changes and exceptions',
  auditor: 'only reads',
};
const ROLE_CHOICES = ROLES.map((role) => ({ value: role, label: `${role}: ${MAY[role]}` }));

export function RoleInput({ role, onChange }: { role: Role; onChange: (role: Role) => void }): ReactNode {
  return (
    <NativeSelect
      label="Role"
      data={ROLE_CHOICES}
      value={role}
      onChange={(event) => onChange(event.currentTarget.value as Role)}
    />
  );
}

interface ShownOnceProps {
  title: string;
  text: string;
  label: string;
  /** False while the token awaits approval. */
  shipped: boolean;
}

/** A new token's secret, which the server does not keep. */
export function ShownOnce({ title, text, label, shipped }: ShownOnceProps): ReactNode {
  return (
    <Alert role="status" color={shipped ? 'indigo' : 'yellow'} icon={<KeyRound size={18} />} title={title}>
      <Stack gap="xs">
        <Text>
          Copy it now: it is not shown again.{!shipped && ' It works once a second person approves it.'}
        </Text>
        <CopyBlock text={text} label={label} />
      </Stack>
    </Alert>
  );
}
