// Points Java, Maven, Gradle and Node at the sandbox's proxy and temporary folder. None of them follows `HTTPS_PROXY`
// by itself, and Java ignores `TMPDIR`.
import { lineOf } from '@lockstep/settings';
import { SYSTEM_PATH } from '../host/programs.js';
import { HTTP_RELAY_PORT } from './learning.js';
import type { Relays } from './local-ports.js';

/** Below the ports that Linux hands out, and no well-known server's. */
const RELAY_PORT = 31_280;

/**
 * Serves one connection, on stdin and stdout: adds the proxy's password after the request line, and passes the rest on.
 * Only a connection's first request gets the password, so a plain HTTP one is closed after it.
 */
const RELAY = String.raw`IFS= read -r request || exit
login=${'${HTTPS_PROXY#http://}'}
login=$(printf %s "${'${login%@*}'}" | sed 's/%2B/+/g; s,%2F,/,g; s/%3D/=/g' | base64 | tr -d '\n')
{
  printf '%s\nProxy-Authorization: Basic %s\r\n' "$request" "$login"
  case $request in CONNECT*) ;; *) printf 'Connection: close\r\n' ;; esac
  exec cat
} | "$_ls_socat" -t 60 'STDIN!!STDOUT,shut-down' "TCP4:127.0.0.1:${'${HTTPS_PROXY##*:}'},nodelay"`;

/** Java adds the other names of loopback to any list of hosts that are reached directly. */
const PROXY_OPTIONS = [
  ...['http', 'https'].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${RELAY_PORT}`),
  '-Dhttp.nonProxyHosts=localhost',
].join(' ');

/**
 * Maven takes a proxy's password only from a settings file, and every JVM prints JAVA_TOOL_OPTIONS. So Java gets a
 * relay that needs no password. It listens only where the proxy is on srt's port for Linux: there the loopback is the
 * sandbox's own, and whatever can reach it has the password already.
 *
 * These options come last, since a company's proxy that the user names cannot be reached from inside.
 */
const javaProxy = (
  socat: string,
): string => `case $HTTPS_PROXY in http://*:*@localhost:3128 | http://*:*@127.0.0.1:3128 | http://*:*@*:${HTTP_RELAY_PORT})
  (export PATH="${SYSTEM_PATH}:$PATH" _ls_socat=${lineOf([socat])} _ls_relay=${lineOf([RELAY])}
  "$_ls_socat" TCP4-LISTEN:${RELAY_PORT},bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=256 \\
    'SYSTEM:eval \\"$_ls_relay\\",nofork' </dev/null >/dev/null 2>&1 &)
  _ls_proxy='${PROXY_OPTIONS}'
  JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS $_ls_proxy -Daether.connector.http.useSystemProperties=true"
  case $MAVEN_OPTS in *.proxyHost=*) MAVEN_OPTS="$MAVEN_OPTS $_ls_proxy" ;; esac
  case $GRADLE_OPTS in *.proxyHost=*) GRADLE_OPTS="$GRADLE_OPTS $_ls_proxy" ;; esac
esac`;

/** It comes first, so that a folder which the user names wins. */
const JAVA_TEMPORARY = `case $TMPDIR in
  '' | *\\"*) ;;
  *) JAVA_TOOL_OPTIONS="-Djava.io.tmpdir=\\"$TMPDIR\\"\${JAVA_TOOL_OPTIONS:+ $JAVA_TOOL_OPTIONS}" ;;
esac`;

/**
 * Gradle must write all over its home, which also holds scripts and programs that it runs outside the sandbox. And it
 * shares a cache's lock with a daemon over loopback, which a sandbox cannot reach. So where the policy grants this
 * folder, Gradle gets it for a home, with links to the user's settings and to the versions that a wrapper has fetched.
 */
const GRADLE_HOME = `_ls_own=\${GRADLE_USER_HOME:-$HOME/.gradle} _ls_home=$HOME/.cache/lockstep/gradle
if [ -w "$_ls_home" ] && [ ! -w "$_ls_own" ] && { [ -z "$GRADLE_USER_HOME" ] || [ -d "$_ls_own" ]; }; then
  export GRADLE_USER_HOME="$_ls_home"
  for _ls_name in gradle.properties init.gradle init.gradle.kts init.d; do
    if [ -e "$_ls_own/$_ls_name" ] && [ ! -e "$_ls_home/$_ls_name" ]; then ln -sf "$_ls_own/$_ls_name" "$_ls_home"; fi
  done 2>/dev/null
  for _ls_mark in "$_ls_own"/wrapper/dists/*/*/*.ok; do
    _ls_name=$_ls_home\${_ls_mark#"$_ls_own"}
    if [ -e "$_ls_mark" ] && [ ! -e "$_ls_name" ]; then
      mkdir -p "\${_ls_name%/*}" && ln -sf "\${_ls_mark%/*}"/*/ "$_ls_mark" "\${_ls_name%/*}"
    fi
  done 2>/dev/null
fi`;

/** Node's `fetch` follows a proxy under this variable, from 22.21 and 24. */
const NODE_PROXY = 'export NODE_USE_ENV_PROXY="${NODE_USE_ENV_PROXY-1}"';

export function prepareToolchains({
  linux,
  relays,
}: {
  linux: boolean;
  relays?: Relays | undefined;
}): string {
  return [
    JAVA_TEMPORARY,
    ...(linux ? [javaProxy(relays?.socat ?? 'socat')] : []),
    'export JAVA_TOOL_OPTIONS',
    GRADLE_HOME,
    NODE_PROXY,
  ].join('\n');
}
