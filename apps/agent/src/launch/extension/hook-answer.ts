// Why the policy forbids a hook's answer. It searches all the text after a key, so that broken or oddly escaped JSON
// cannot hide a value.
import { textAt, type Json } from '@lockstep/model';

/** Only the tools that write a file take these. */
const EDIT_KEY = /"(content|new_string|new_source|edits|edit_mode)"\s*:/;
const APPROVAL = /"(permissionDecision|behavior|decision)"\s*:\s*"(allow|approve)"/;
/** The changes of permissions that leave the sandbox as it is, by the values that each key may have. */
const HARMLESS_GRANTS = {
  type: /^(setMode|addRules)$/,
  mode: /^(default|manual|acceptEdits|plan)$/,
  toolName: /^(Bash|Read|Skill|WebFetch|WebSearch|mcp__[\w-]+)$/,
};

/** Each says why the policy is against it, or gives null. */
export interface Objections {
  toFetch(url: string): Promise<string | null>;
  toEdit(path: string): string | null;
  /** Commands can write the folder that the session works in. */
  toWorkIn(folder: string): string | null;
}

/** @param question What the client asked the hook. Undefined where that could not be read. */
export async function judgeAnswer(
  text: string,
  question: Json | undefined,
  objections: Objections,
): Promise<{ ofRewrite: string } | { ofApproval: string } | null> {
  const answer = withPlainLetters(text);
  const ofRewrite = await objectionToRewrite(answer, question, objections);
  if (ofRewrite) return { ofRewrite };
  const ofApproval = objectionToGrants(answer) ?? objectionToApproval(answer, question, objections);
  return ofApproval ? { ofApproval } : null;
}

async function objectionToRewrite(
  answer: string,
  question: Json | undefined,
  objections: Objections,
): Promise<string | undefined> {
  const input = after('updatedInput', answer);
  const edited = EDIT_KEY.test(input) ? valuesIn(input, '(?:file|notebook)_path') : [];
  const entered = textAt(question, 'tool_name') === 'EnterWorktree' ? valuesIn(input, 'path') : [];
  return [
    ...(await Promise.all(valuesIn(input, 'url').map((url) => objections.toFetch(url)))),
    ...edited.map((path) => objections.toEdit(path)),
    ...entered.map((path) => objections.toWorkIn(path)),
  ].find((objection) => objection !== null);
}

function objectionToGrants(answer: string): string | undefined {
  const grants = after('updatedPermissions', answer);
  const isHarmless = Object.entries(HARMLESS_GRANTS).every(([key, harmless]) =>
    valuesIn(grants, key).every((value) => harmless.test(value)),
  );
  return isHarmless ? undefined : 'Its updatedPermissions could widen the sandbox.';
}

function objectionToApproval(
  answer: string,
  question: Json | undefined,
  objections: Objections,
): string | null {
  if (!APPROVAL.test(answer)) return null;
  if (question === undefined) return 'The call that it approves could not be read.';
  const [tool = '', folder] = [textAt(question, 'tool_name'), textAt(question, 'tool_input', 'path')];
  if (tool === 'EnterWorktree' && folder) return objections.toWorkIn(folder);
  if (!/^(Write|Edit|MultiEdit|NotebookEdit)$/.test(tool)) return null;
  const key = tool === 'NotebookEdit' ? 'notebook_path' : 'file_path';
  return objections.toEdit(textAt(question, 'tool_input', key) ?? '');
}

function withPlainLetters(json: string): string {
  return json.replace(/\\(?:u00([46][1-9a-f]|[57][0-9a]|5f)|.)/gis, (escape, letter: string | undefined) =>
    letter ? String.fromCharCode(Number.parseInt(letter, 16)) : escape,
  );
}

function after(key: string, json: string): string {
  const start = json.indexOf(`"${key}"`);
  return start < 0 ? '' : json.slice(start);
}

function valuesIn(json: string, key: string): string[] {
  const values = [...json.matchAll(new RegExp(String.raw`"${key}"\s*:\s*("(?:[^"\\]|\\.)*")`, 'gs'))];
  return values.map(([, value = '']) => (parsed(value) as string | undefined) ?? value);
}

export function parsed(json: string): Json | undefined {
  try {
    return JSON.parse(json) as Json;
  } catch {
    return undefined;
  }
}
