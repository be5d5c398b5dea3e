/** `Tool` or `Tool(argument)`. */
export interface PermissionRule {
  tool: string;
  /** Null when the rule covers the whole tool. */
  argument: string | null;
}

/** What a permission rule also means to the sandbox. */
export type SandboxRule = { kind: 'read' | 'write'; path: string } | { kind: 'domain'; domain: string };

export function parsePermissionRule(text: string): PermissionRule | null {
  const open = text.indexOf('(');
  if (open < 0) return text === '' || text.includes(')') ? null : { tool: text, argument: null };
  if (open === 0 || !text.endsWith(')')) return null;
  const argument = text.slice(open + 1, -1).replace(/\\([()\\])/g, '$1');
  return { tool: text.slice(0, open), argument: argument === '' || argument === '*' ? null : argument };
}

/** `Read(path)`, `Edit(path)` and `WebFetch(domain:host)`; null for a rule that the sandbox does not see. */
export function sandboxRuleOf(text: string): SandboxRule | null {
  const { tool, argument } = parsePermissionRule(text) ?? {};
  if (!argument) return null;
  if (tool === 'Read') return { kind: 'read', path: argument };
  if (tool === 'Edit') return { kind: 'write', path: argument };
  const isDomain = tool === 'WebFetch' && argument.startsWith('domain:');
  return isDomain ? { kind: 'domain', domain: argument.slice('domain:'.length) } : null;
}

/** The `Read()` rule that names the same path as an entry of a managed sandbox list. */
export function readRuleFor(entry: string): string {
  const path = entry.replace(/^\/+/, '//').replace(/[()\\]/g, '\\$&');
  return `Read(${path === '~' ? '~/' : path})`;
}
