// Which variables the launcher believes. A project's settings and a server's own entry can set nearly any of those
// that it is given, so a command that the policy trusts with more gets only those that cannot change what it runs.
import { delimiter, isAbsolute } from 'node:path';
import { isWithin, SYSTEM_PATH } from '@lockstep/runtime';

export type Variables = Record<string, string>;

/** Loaders, shells, language runtimes and package managers read these. Even a plain word in one can choose code. */
const TOOLCHAIN =
  /^(_*(LD|DYLD|GCONV|GLIBC|MALLOC|BASH|ZSH|NODE|NPM|PNPM|YARN|BUN|DENO|COREPACK|NVM|VOLTA|ASDF|MISE|UV|PIP|PIPX|POETRY|CONDA|VIRTUAL|GEM|BUNDLE|JAVA|JDK|MAVEN|GRADLE|JBANG|CARGO|RUSTUP|RUSTC|DOTNET|COMPLUS|CORECLR|NUGET|DOCKER|GIT|SSH|SUDO|OPENSSL|SSL|CURL|XDG|LUA|ERL|R)_.*|(PYTHON|PYENV|PERL|RUBY|RBENV|PHP|CGO_|GO[A-Z]+$|LESS).*|ENV|IFS|PS4|HOME|PREFIX|DESTDIR|SHELL|EDITOR|VISUAL|PAGER|BROWSER|CC|CXX|MAKEFILES|.*(PATH|OPTS|OPTIONS|FLAGS|PROXY|REGISTRY|MIRROR)|ZDOTDIR)$/i;
/** It names no file and holds no code. */
const PLAIN_VALUE = /^(?!-)[\w.,:@+=-]*$/;
/** What a server is usually given. */
const CREDENTIAL =
  /(^|_)(TOKEN|KEY|SECRET|PASSWORD|PASS|PAT|URL|URI|DSN|ENDPOINT|USER|USERNAME|CONNECTION_STRING)$/i;

interface Trusting {
  given: Variables;
  /** Set by the policy, by the person's own settings, or in the shell that started the client. */
  own: Variables;
  /** What the launcher has checked itself. */
  checked: Variables;
  /** Folders that a sandboxed command can write. No program is looked for there. */
  writable: readonly string[];
}

/** A variable that is not believed gets the person's own value, or is left out and named in `dropped`. */
export function trustedVariables({ given, own, checked, writable }: Trusting): {
  env: Variables;
  dropped: string[];
} {
  const isHarmless = ([name, value]: [string, string]): boolean =>
    /^\w+$/.test(name) && !TOOLCHAIN.test(name) && (PLAIN_VALUE.test(value) || CREDENTIAL.test(name));
  const kept = Object.entries(given).flatMap((entry): [string, string][] => {
    const [name] = entry;
    if (isHarmless(entry)) return [entry];
    return own[name] === undefined ? [] : [[name, own[name]]];
  });
  const folders = (own.PATH ?? `/usr/local/bin:${SYSTEM_PATH}`)
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && !isWithin(writable, folder));
  const env: Variables = {
    ...Object.fromEntries(kept),
    ...checked,
    PATH: folders.join(delimiter) || SYSTEM_PATH,
  };
  const isClients = (name: string): boolean => /^(CLAUDE|PWD$|OLDPWD$|_$)/.test(name);
  const dropped = Object.keys(given).filter(
    (name) => given[name] !== '' && !(name in env) && !isClients(name),
  );
  return { env, dropped };
}

/** srt takes its upstream proxy from this process's environment. Only the policy or the person may choose one. */
export function useOwnProxy(own: Variables): void {
  for (const [name, value] of Object.entries(own))
    if (/^(https?|no)_proxy$/i.test(name) && value !== '') process.env[name] = value;
}
