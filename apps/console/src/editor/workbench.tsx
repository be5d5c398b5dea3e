import { isJson } from '@lockstep/editing';
import { draftRoutes } from '@lockstep/protocol';
import type { JsonObject } from '@lockstep/model';
import { Paper, Text } from '@mantine/core';
import { useId, useRef, type ReactNode } from 'react';
import { useRead } from '../api/use-read.js';
import { CodeEditor, type CodeEditorHandle } from './code/code-editor.js';
import type { Schema } from './code/suggest.js';
import type { Check } from './draft/use-check.js';
import classes from './editor.module.css';
import { PolicyForm } from './form/policy-form.js';
import { Insights } from './insights.js';

interface WorkbenchProps {
  draft: { file: string; text: string };
  policy: JsonObject | null;
  check: Check;
  isNew: boolean;
  /** The policies that it could extend. */
  parents: string[];
  onChange: (text: string) => void;
  rewritePaste: (text: string) => string | null;
}

/** The form beside the text, and under the text what the server makes of it. */
export function Workbench({
  draft,
  policy,
  check,
  isNew,
  parents,
  onChange,
  rewritePaste,
}: WorkbenchProps): ReactNode {
  const editor = useRef<CodeEditorHandle>(null);
  const keys = useId();
  const served = useRead(draftRoutes.schema, {}).data as Schema | undefined;
  const isYaml = !isJson(draft);
  const schema =
    served && isYaml ? { properties: { ...served.properties, extends: { enum: parents } } } : undefined;
  return (
    <div className={classes.panes}>
      <PolicyForm
        draft={draft}
        policy={policy}
        check={check.last}
        isNew={isNew}
        parents={parents}
        onChange={onChange}
      />
      <div className={classes.side}>
        <Paper withBorder className={classes.card}>
          <CodeEditor
            ref={editor}
            className={classes.code}
            text={draft.text}
            onChange={onChange}
            rewritePaste={rewritePaste}
            problems={check.fresh?.problems}
            schema={schema}
            describedBy={keys}
          />
          <Text id={keys} size="xs" c="dimmed" className={classes.keys}>
            {isYaml && 'Ctrl+Space suggests · '}F8 next problem · Ctrl+] indents · Tab leaves
          </Text>
        </Paper>
        <Insights check={check} onPick={(problem) => editor.current?.goTo(problem)} />
      </div>
    </div>
  );
}
