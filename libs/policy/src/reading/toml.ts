// Tells TOML, in which Codex keeps its requirements, from a policy. No policy is written in it.
import type { Fault } from './tree.js';

/** A table's heading, or a key with `=`. Neither can open a policy in YAML or JSON. */
const STATEMENT = /^\s*(\[\[? *[a-z_][^\],]*\]\]?\s*(#.*)?$|[a-z_][\w.-]*\s*=)/;
const CODEX_KEY =
  /\b(allowed_(sandbox_modes|permission_profiles|approval_policies)|experimental_network|network_proxy|deny_read)\b/;

const CODEX_DEFAULT =
  /\b(sandbox_mode|sandbox_workspace_write|approval_policy|default_permissions|trust_level)\b/;

/** By the first line that is no comment. In a file that is named so, by any line that is not indented. */
export function isToml(file: string, text: string): boolean {
  const lines = text.split(/[\r\n]+/).filter((line) => /^\s*[^\s#]/.test(line));
  return (
    STATEMENT.test(lines[0] ?? '') ||
    (/\.toml$/i.test(file) && lines.some((line) => /^\S/.test(line) && STATEMENT.test(line)))
  );
}

export function tomlFault(file: string, text: string): Fault {
  const fault = (what: string, fix: string): Fault => ({
    code: 'syntax',
    offset: 0,
    message: `This is ${what}, and a policy is YAML or JSON.`,
    fix,
  });
  if (/(^|[\\/])requirements\.toml$/i.test(file) || CODEX_KEY.test(text))
    return fault(
      "Codex's requirements.toml",
      'Make a policy of it: lockstep policy import FILE --out policy.yaml',
    );
  if (CODEX_DEFAULT.test(text)) {
    const fix =
      'It holds only defaults, which users can change. To bind Codex, give a policy "targets: [claude-code, codex]".';
    return fault("Codex's config.toml", fix);
  }
  return fault('TOML', 'Write it as YAML, with "key: value" in the place of "key = value".');
}
