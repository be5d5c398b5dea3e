// Four systems as they come, each with one developer: their accounts, modes, mounts and the places of their clients.
// They are models on a Linux kernel. The programs of macOS and Windows are stand-ins that only print an answer.
import { build } from 'plist';

export interface Person {
  name: string;
  uid: number;
  gid: number;
  home: string;
}

export interface SystemModel {
  platform: 'linux' | 'darwin';
  /** The kernel's. */
  release: string;
  developer: Person;
  /** Where the scan should find the client. */
  client: string;
  /** Run as root, with the shell functions of machine.fixture.ts. */
  setup: string;
}

export const VERSION = '2.1.358';

const file = (path: string, text: string) => `put '${path}' <<'END'\n${text.trim()}\nEND`;
const program = (path: string, body: string) => `${file(path, `#!/bin/sh\n${body}`)}\nchmod 755 '${path}'`;
const npmPackage = (prefix: string) => `${prefix}/lib/node_modules/@anthropic-ai/claude-code`;

/** Root has used the client, and its files are closed to the accounts that share its home. */
const rootsFiles = (home: string) => `
  echo '{"projects": {"${home}": {}}}' | put ${home}/.claude.json
  mkdir -m 700 ${home}/.claude && chmod 600 ${home}/.claude.json`;

const UBUNTU_ACCOUNTS = `
root:x:0:0:root:/root:/bin/bash
daemon:x:1:1:daemon:/usr/sbin:/usr/sbin/nologin
bin:x:2:2:bin:/bin:/usr/sbin/nologin
sys:x:3:3:sys:/dev:/usr/sbin/nologin
sync:x:4:65534:sync:/bin:/bin/sync
man:x:6:12:man:/var/cache/man:/usr/sbin/nologin
www-data:x:33:33:www-data:/var/www:/usr/sbin/nologin
nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin
systemd-network:x:998:998:systemd Network Management:/:/usr/sbin/nologin
syslog:x:102:102::/nonexistent:/usr/sbin/nologin
dev:x:1000:1000:,,,:/home/dev:/bin/bash`;
const DEV = { name: 'dev', uid: 1000, gid: 1000, home: '/home/dev' };

const UBUNTU: SystemModel = {
  platform: 'linux',
  release: '6.8.0-45-generic',
  developer: DEV,
  client: `/home/dev/.local/share/claude/versions/${VERSION}`,
  setup: `
    ${file(
      '/etc/passwd',
      `${UBUNTU_ACCOUNTS}
rtkit:x:117:119:RealtimeKit,,,:/proc:/usr/sbin/nologin
gdm:x:120:121:Gnome Display Manager:/var/lib/gdm3:/bin/false
sssd:x:109:112:SSSD system user,,,:/var/lib/sss:/usr/sbin/nologin`,
    )}
    folder 700 0:0 /root; folder 755 6:12 /var/cache/man; folder 750 120:121 /var/lib/gdm3
    folder 755 0:0 /var/lib/sss; folder 700 0:0 /home/lost+found; folder 700 1000:1000 /run/user/1000
    mount -t tmpfs -o mode=750 none /home/dev
    put /home/dev/.local/share/claude/versions/${VERSION} </dev/null
    mkdir /home/dev/.local/bin && ln -s /home/dev/.local/share/claude/versions/${VERSION} /home/dev/.local/bin/claude`,
};

const WSL_CLIENT = npmPackage('/home/dev/.nvm/versions/node/v22.11.0');
const WSL: SystemModel = {
  platform: 'linux',
  release: '5.15.167.4-microsoft-standard-WSL2',
  developer: DEV,
  client: WSL_CLIENT,
  setup: `
    ${file('/etc/passwd', UBUNTU_ACCOUNTS)}
    folder 700 0:0 /root; folder 750 1000:1000 /home/dev
    echo '{"version": "${VERSION}"}' | put ${WSL_CLIENT}/package.json
    echo key | put /home/dev/.ssh/id_ed25519
    # The Windows drive, where everything is the default user's and open to all.
    mkdir -p /mnt/c /mnt/wslg && mount -t tmpfs none /mnt/c && mkdir -p '/mnt/c/Program Files' /mnt/c/Users/dev
    ${program(
      '/mnt/c/Windows/System32/WindowsPowerShell/v1.0/powershell.exe',
      String.raw`printf '{"machine":"","current":"","profiles":[]}\r\n'`,
    )}
    chown -R 1000:1000 /mnt/c && chmod -R 777 /mnt/c
    # WSLg mounts the distribution's whole disk a second time.
    mount -t tmpfs none /mnt/wslg && mkdir /mnt/wslg/distro && mount --bind -o ro / /mnt/wslg/distro`,
};

export const DIRECTORY = {
  ann: { name: 'ann@corp.test', uid: 1_204_401_104, gid: 1_204_400_513, home: '/srv/nfs/home/ann' },
  bob: { name: 'bob@corp.test', uid: 1_204_401_105, gid: 1_204_400_513, home: '/home/corp/eng/bob' },
  cat: { name: 'cat@corp.test', uid: 1_204_401_106, gid: 1_204_400_513, home: '/export/cat' },
  dan: { name: 'dan@corp.test', uid: 1_204_401_107, gid: 1_204_400_513, home: '/home/corp/dan' },
} satisfies Record<string, Person>;

const RHEL: SystemModel = {
  platform: 'linux',
  release: '5.14.0-503.el9.x86_64',
  developer: DIRECTORY.ann,
  client: npmPackage('/usr/local'),
  setup: `
    ${file(
      '/etc/passwd',
      `
root:x:0:0:root:/root:/bin/bash
bin:x:1:1:bin:/bin:/sbin/nologin
adm:x:3:4:adm:/var/adm:/sbin/nologin
sync:x:5:0:sync:/sbin:/bin/sync
shutdown:x:6:0:shutdown:/sbin:/sbin/shutdown
halt:x:7:0:halt:/sbin:/sbin/halt
operator:x:11:0:operator:/root:/sbin/nologin
nobody:x:65534:65534:Kernel Overflow User:/:/sbin/nologin
tss:x:59:59:Account used for TPM access:/dev/null:/sbin/nologin
sssd:x:997:993:User for sssd:/:/sbin/nologin
rpcuser:x:29:29:RPC Service User:/var/lib/nfs:/sbin/nologin
sshd:x:74:74:Privilege-separated SSH:/usr/share/empty.sshd:/sbin/nologin`,
    )}
    ${file(
      '/etc/directory',
      Object.values(DIRECTORY)
        .map(({ name, uid, gid, home }) => `${name}:*:${uid}:${gid}::${home}:/bin/bash`)
        .join('\n'),
    )}
    echo 'passwd: files sss' >/etc/nsswitch.conf
    rm -f /usr/lib/*/libnss_sss.so.2 && cp /packages/libnss_sss.so.2 /usr/lib
    rm -r /home/dev; folder 550 0:0 /root; folder 755 0:0 /var/lib/nfs; folder 711 0:0 /usr/share/empty.sshd
    ${rootsFiles('/root')}
    mkdir -p /srv/nfs/home && mount -t tmpfs -o mode=755 none /srv/nfs/home && mkdir -m 700 /srv/nfs/home/ann
    echo '{"version": "${VERSION}"}' | put ${npmPackage('/usr/local')}/package.json
    # She is logged in.
    folder 700 ${DIRECTORY.ann.uid}:${DIRECTORY.ann.gid} /run/user/${DIRECTORY.ann.uid}`,
};

const LOCAL_NODE = [
  ['_spotlight', 89, 89, '/var/empty', '/usr/bin/false'],
  ['_cvmsroot', 212, 212, '/var/empty', '/usr/bin/false'],
  ['_uucp', 4, 4, '/var/spool/uucp', '/usr/sbin/uucico'],
  ['_locationd', 205, 205, '/var/db/locationd', '/usr/bin/false'],
  ['_mbsetupuser', 248, 248, '/var/setup', '/bin/bash'],
  ['_www', 70, 70, '/Library/WebServer', '/usr/bin/false'],
  ['daemon', 1, 1, '/var/root', '/usr/bin/false'],
  ['nobody', -2, -2, '/var/empty', '/usr/bin/false'],
  ['root', 0, 0, '/var/root', '/bin/sh'],
  ['admin', 501, 20, '/Users/admin', '/bin/zsh'],
].map((values) =>
  Object.fromEntries(
    ['RecordName', 'UniqueID', 'PrimaryGroupID', 'NFSHomeDirectory', 'UserShell'].map((key, index) => [
      `dsAttrTypeStandard:${key}`,
      [String(values[index])],
    ]),
  ),
);

const MACOS: SystemModel = {
  platform: 'darwin',
  release: '24.1.0',
  // A network account, which the local node does not list.
  developer: { name: 'dev', uid: 70_001, gid: 20, home: '/Network/Servers/files/dev' },
  client: `/opt/homebrew/Caskroom/claude-code/${VERSION}/claude`,
  setup: `
    ${file('/etc/passwd', 'root:*:0:0::/var/root:/bin/sh\ndaemon:*:1:1::/var/root:/usr/bin/false')}
    ${program('/usr/bin/dscl', `cat <<'PLIST'\n${build(LOCAL_NODE)}\nPLIST`)}
    ${program(
      '/usr/bin/dscacheutil',
      String.raw`[ "$*" != '-q user -a uid 70001' ] ||
        printf 'name: dev\npassword: ********\nuid: 70001\ngid: 20\ndir: /Network/Servers/files/dev\nshell: /bin/zsh\ngecos: Dev\n\n'`,
    )}
    ${program('/usr/bin/sandbox-exec', 'shift 2; exec "$@"')}
    rm -r /home/dev; mkdir -p /private '/Library/Application Support' /Library/WebServer
    mv /var /private/var && ln -s private/var /var
    folder 750 0:0 /var/root; folder 755 0:3 /var/empty; folder 755 4:0 /var/spool/uucp
    folder 700 205:205 /var/db/locationd; folder 750 248:248 /var/setup
    folder 755 0:80 /Users; folder 750 501:20 /Users/admin; folder 1777 0:0 /Users/Shared
    ${rootsFiles('/var/root')}
    folder 750 70001:20 /Network/Servers/files/dev
    touch /dev/console && chown 70001 /dev/console
    put /opt/homebrew/Caskroom/claude-code/${VERSION}/claude </dev/null
    mkdir /opt/homebrew/bin && ln -s ../Caskroom/claude-code/${VERSION}/claude /opt/homebrew/bin/claude
    chown -Rh 501:80 /opt/homebrew`,
};

export const SYSTEMS = { macOS: MACOS, 'WSL 2': WSL, Ubuntu: UBUNTU, 'RHEL with SSSD': RHEL };
