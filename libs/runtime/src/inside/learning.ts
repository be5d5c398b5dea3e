// How a client's shell command reaches the learning proxy. Two relays in the sandbox take the place of the client's proxy
// in the command's variables. They pass a connection to the session's broker, through named pipes, only if the broker
// accepts it. Every other one goes to the client's own proxy, which enforces the list. So nothing here guards anything,
// and whatever fails leaves the command as under the enforced policy.
import { formatDomainPattern, lineOf, type DomainPattern } from '@lockstep/settings';
import { SYSTEM_PATH } from '../host/programs.js';
import { sh } from './git/sh.js';

/** In the launcher's folder. Empty unless the policy learns. */
export const LEARN_FILE = 'learn';
/** In the broker's folder. A request is `PROTOCOL ID`, and for HTTP the `HOST:PORT` of the connection's request. */
export const LEARN_PIPE = 'learn-requests';
/** The answer, in the file `ID`, which says that the pipes `ID.up` and `ID.down` are ready. */
export const ACCEPTED = 'ok';
/** Beside Java's relay. */
export const HTTP_RELAY_PORT = 31_281;
const SOCKS_RELAY_PORT = 31_282;

/** Under a policy that does not learn, the client's commands pay one test of a file. */
export function prepareLearning({ sandbox, linux }: { sandbox: 'client' | 'run'; linux: boolean }): string {
  const file = `"\${0%/*}/${LEARN_FILE}"`;
  return linux && sandbox === 'client' ? `if [ -s ${file} ]; then . ${file}; fi` : '';
}

/**
 * Runs in the launcher's shell, whose `$1` is the client's line. The session's hook names the broker there. A proxy
 * without a password is not the client's own, and one on another port is a relay that an outer command started.
 */
const START = sh`
case $1 in *LOCKSTEP_BROKER=*) ;; *) return ;; esac
case $HTTP_PROXY in http://*:*@localhost:3128 | http://*:*@127.0.0.1:3128) ;; *) return ;; esac
_ls_broker=\${1#*LOCKSTEP_BROKER=}
_ls_listen() (
  exec </dev/null >/dev/null 2>&1
  export PATH="${SYSTEM_PATH}:$PATH" LOCKSTEP_BROKER="\${_ls_broker%%[!A-Za-z0-9/_-]*}"
  export _ls_file="\${0%/*}/${LEARN_FILE}" _ls_protocol="$1"
  { "$_ls_socat" -d -d "TCP4-LISTEN:$2,bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=256" \
    'SYSTEM:. \"$_ls_file\",nofork' 2>&1 >/dev/null & } |
    { while read -r _ls_said; do case $_ls_said in *'listening on'*) exit 0 ;; esac; done; exit 1; }
)
_ls_listen http ${String(HTTP_RELAY_PORT)} && _ls_listen socks ${String(SOCKS_RELAY_PORT)} || return 0
for _ls_name in HTTP_PROXY HTTPS_PROXY ALL_PROXY GRPC_PROXY FTP_PROXY http_proxy https_proxy all_proxy grpc_proxy \
  ftp_proxy DOCKER_HTTP_PROXY DOCKER_HTTPS_PROXY CLOUDSDK_PROXY_PORT GIT_SSH_COMMAND; do
  eval "_ls_value=\$$_ls_name"
  case $_ls_value in
    socks*:1080 | socks*:3128) _ls_value=\${_ls_value%:*}:${String(SOCKS_RELAY_PORT)} ;;
    *:3128 | 3128) _ls_value=\${_ls_value%3128}${String(HTTP_RELAY_PORT)} ;;
    *proxyport=3128*) _ls_value=\${_ls_value%%proxyport=3128*}proxyport=${String(HTTP_RELAY_PORT)}\${_ls_value#*proxyport=3128} ;;
    *) continue ;;
  esac
  export "$_ls_name=$_ls_value"
done
# git would hand the proxy's password to the user's helper. The client stops that only for its own port.
export GIT_CONFIG_PARAMETERS="\${GIT_CONFIG_PARAMETERS:+$GIT_CONFIG_PARAMETERS }'credential.http://\${HTTP_PROXY##*@}.helper='"
`;

/**
 * Serves one connection, on stdin and stdout. It is routed by its first request, so a plain HTTP one is closed after that.
 * Opening the broker's pipe without waiting fails at once if the broker is gone.
 */
const SERVE = sh`
exec 2>/dev/null 3<&0
set -f
request= target= port=1080
if [ "$_ls_protocol" = http ]; then
  IFS= read -r request || exit
  port=3128
  set -- $request
  target=\${2#*://}
  target=\${target%%[/?#]*}
  target=\${target##*@}
  case \${target##*]} in *:*) ;; *) target=$target:80 ;; esac
fi
pass_on() {
  case $request in '') ;; CONNECT*) printf '%s\n' "$request" ;; *) printf '%s\nConnection: close\r\n' "$request" ;; esac
  exec cat <&3
}
accepted() {
  [ -p "$LOCKSTEP_BROKER/${LEARN_PIPE}" ] || return
  . "$LOCKSTEP_BROKER/ask"
  new_id
  call=$LOCKSTEP_BROKER/$id
  printf '%s %s %.300s\n' "$_ls_protocol" "$id" "$target" |
    "$_ls_socat" -u - "OPEN:$LOCKSTEP_BROKER/${LEARN_PIPE},wronly,nonblock" &&
    await test -s "$call" && read -r answer <"$call" && [ "$answer" = ${ACCEPTED} ]
}
if ! _ls_listed "$target" && accepted; then
  exec 4<"$call.down"
  pass_on >"$call.up" 4<&- &
  cat <&4
  kill $!
else
  pass_on | "$_ls_socat" -t 60 'STDIN!!STDOUT,shut-down' "TCP4:127.0.0.1:$port,nodelay"
fi
`;

/** @param listed These never wait for the broker. */
export function learnFile({ listed, socat }: { listed: readonly DomainPattern[]; socat: string }): string {
  const cases = listed.map((pattern) => {
    const text = formatDomainPattern(pattern) + (pattern.port === null ? ':*' : '');
    return `  ${text.replace(/[[\]]/g, '\\$&')}) ;;\n`;
  });
  return `_ls_socat=${lineOf([socat])}
if [ -z "\${_ls_protocol-}" ]; then${START}return 0
fi
_ls_listed() { case $1 in
${cases.join('')}  *) return 1 ;;
esac; }${SERVE}`;
}
