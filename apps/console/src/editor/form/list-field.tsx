import { ActionIcon, Box, CloseButton, Text, TextInput } from '@mantine/core';
import { Plus } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import { count } from '../../parts/text.js';
import classes from '../editor.module.css';

interface ListFieldProps {
  label: string;
  description?: string;
  sample: string;
  entries: string[];
  inherited?: { from: string; entries: string[] };
  error?: string;
  /** What parts the entries that are typed or pasted at once. */
  separator?: RegExp;
  /** Returns why they cannot be added, if so; the typed text then stays. */
  onAdd: (entries: string[]) => string | null;
  onRemove: (index: number) => void;
}

export function ListField(props: ListFieldProps): ReactNode {
  const { label, description, sample, entries, inherited, error, separator = /\n/, onAdd, onRemove } = props;
  const [typed, setTyped] = useState('');
  const [refusal, setRefusal] = useState<string | null>(null);
  const input = useRef<HTMLInputElement>(null);
  const add = (text: string): void => {
    const added = new Set(text.split(separator).map((entry) => entry.trim()));
    const why = text.trim() ? onAdd([...added].filter((entry) => entry && !entries.includes(entry))) : null;
    setRefusal(why);
    setTyped(why ? text.replaceAll('\n', ' ') : '');
  };
  return (
    <Box>
      <TextInput
        ref={input}
        size="xs"
        label={label}
        description={description}
        placeholder={`Add, such as ${sample}`}
        spellCheck={false}
        error={refusal ?? error}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={() => add(typed)}
        onKeyDown={(event) => event.key === 'Enter' && !event.nativeEvent.isComposing && add(typed)}
        onPaste={(event) => {
          // A one-line field would run the lines together.
          const pasted = event.clipboardData.getData('text');
          if (!pasted.trim().includes('\n')) return;
          event.preventDefault();
          add(`${typed}\n${pasted}`);
        }}
        rightSection={
          <ActionIcon
            variant="subtle"
            size="sm"
            tabIndex={-1}
            aria-label="Add"
            onClick={() => input.current?.focus()}
          >
            <Plus size={14} />
          </ActionIcon>
        }
      />
      {entries.length > 0 && (
        <ul className={classes.entries}>
          {entries.map((entry, index) => (
            <li key={index}>
              <span>{entry}</span>
              <CloseButton
                size="xs"
                aria-label={`Remove ${entry}`}
                onClick={() => {
                  onRemove(index);
                  if (index === entries.length - 1) input.current?.focus();
                }}
              />
            </li>
          ))}
        </ul>
      )}
      {inherited && inherited.entries.length > 0 && (
        <Text component="details" size="xs" c="dimmed" mt={4}>
          <summary>{`${count(inherited.entries.length)} from ${inherited.from}`}</summary>
          {inherited.entries.join(', ')}
        </Text>
      )}
    </Box>
  );
}
