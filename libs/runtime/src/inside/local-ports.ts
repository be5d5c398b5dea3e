// Relays for `localPorts`. On Linux a command has a loopback of its own. For each port, `socat` listens there and passes
// connections to the sandbox's proxy, which alone decides what they reach. The relays end with the sandbox's pid namespace.
import type { Duplex } from 'node:stream';
import { lineOf, relayedPorts } from '@lockstep/settings';

/** In the launcher's folder: the ports on one line, then the path of `socat`. Empty when there is no port. */
export const PORTS_FILE = 'ports';
/** Under `run`: each line that arrives on it lists ports that were granted while the command runs. */
export const GRANTED_PORTS_FD = 7;

export interface Relays {
  ports: readonly number[];
  socat: string;
}

export function portsFile({ ports, socat }: Relays): string {
  return ports.length > 0 ? `${ports.join(' ')}\n${socat}\n` : '';
}

/** Gives the function that takes each new list of allowed hosts. A port that has ended is refused by the proxy. */
export function followPorts(
  pipe: Duplex,
  first: readonly number[],
): (allowedDomains: readonly string[]) => void {
  let known = first;
  return (allowedDomains) => {
    const ports = relayedPorts(allowedDomains);
    const granted = ports.filter((port) => !known.includes(port));
    if (granted.length > 0) pipe.write(`${granted.join(' ')}\n`);
    known = ports;
  };
}

// A relay starts only once something listens on the host. Until then a client is refused and the command can listen on
// the port itself, as with no sandbox. The one way to find out from inside is a connection, which also shows whether
// the server is on IPv4 or IPv6. One that takes too long counts as an answer, and a refusal by the proxy ends the tries.
// socat has no signal for being ready but its log. It ignores that nobody reads the rest.
// A proxy without a password is not the sandbox's own, and its loopback may be another machine's.
const FUNCTIONS = `_ls_relay() {
  for _ls_host in 127.0.0.1 '[::1]'; do
    _ls_to=PROXY:127.0.0.1:$_ls_host:$1,proxyport=\${HTTP_PROXY##*:},proxyauth=\${_ls_login%@*},nodelay
    _ls_said=$(exec timeout 2 "$_ls_socat" -t 0 -u /dev/null "$_ls_to" 2>&1)
    case $?:$_ls_said in 0:* | 124:*) ;; *'Bad Gateway'*) continue ;; *) return 0 ;; esac
    _ls_on=TCP4-LISTEN:$1
    [ ! -e /proc/net/tcp6 ] || _ls_on=TCP6-LISTEN:$1,ipv6only=0
    { "$_ls_socat" -d -d -t 60 "$_ls_on,fork,reuseaddr,nodelay,backlog=4096" "$_ls_to" 2>&1 >/dev/null & } |
      while read -r _ls_said; do case $_ls_said in *'listening on'*) break ;; esac; done
    return 0
  done
  return 1
}
_ls_relays() {
  case $HTTP_PROXY in http://*:*@localhost:* | http://*:*@127.0.0.1:*) _ls_login=\${HTTP_PROXY#http://} ;; *) return ;; esac
  PATH=/usr/bin:/bin:$PATH
  for _ls_port; do
    {
      _ls_relay "$_ls_port" || {
        _ls_tries=0
        while sleep $((_ls_tries < 120 ? 1 : 5)) && ! _ls_relay "$_ls_port"; do _ls_tries=$((_ls_tries + 1)); done &
      }
    } &
  done
  wait
}`;

/** Nothing that stays behind is a child of the command, or holds one of its pipes. */
const DETACH = 'exec </dev/null >/dev/null 2>&1';

/** With no port, the client's commands pay one test of a file. */
export function prepareLocalPorts({
  sandbox,
  linux,
  relays,
}: {
  sandbox: 'client' | 'run';
  linux: boolean;
  relays?: Relays;
}): string {
  if (!linux) return '';
  if (sandbox === 'client') {
    const file = `"\${0%/*}/${PORTS_FILE}"`;
    return `if [ -s ${file} ]; then (
${DETACH}
${FUNCTIONS}
{ read -r _ls_ports; read -r _ls_socat; } <${file}
_ls_relays $_ls_ports
) fi`;
  }
  if (!relays) return '';
  return `(
${DETACH}
${FUNCTIONS}
_ls_socat=${lineOf([relays.socat])}
_ls_relays ${relays.ports.join(' ')}
while read -r _ls_ports <&${GRANTED_PORTS_FD}; do _ls_relays $_ls_ports; done &
)
exec ${GRANTED_PORTS_FD}<&-`;
}
