// Joins the sandbox's Unix socket to srt's proxy, inside this process. srt would run `socat` for that, which dies of the
// Ctrl-C meant for the command, outlives a killed launcher, and is given up on when a busy machine starts it slowly.
import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { connect, createServer, type Socket } from 'node:net';

export interface Bridge {
  close(): void;
}

/**
 * Runs `initialize`, in which srt starts a stand-in for `socat`, and listens where that was told to. Should srt ever
 * ask in another way, nothing listens, and `initialize` fails.
 */
export async function withBridge(initialize: () => Promise<void>): Promise<Bridge> {
  const sockets = new Set<Socket>();
  let port = 0;
  const server = createServer({ allowHalfOpen: true }, (inside) => {
    const proxy = connect({ host: '127.0.0.1', port, allowHalfOpen: true, noDelay: true });
    const join = (from: Socket, to: Socket): void => {
      sockets.add(from);
      from.on('error', () => to.destroy()).on('close', () => sockets.delete(from));
      from.pipe(to);
    };
    join(inside, proxy);
    join(proxy, inside);
  });
  // srt reports a socket that never appeared.
  server.on('error', () => {});
  const close = (): void => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  };
  // A child is announced before its arguments are set.
  const onSpawn = (message: unknown): void =>
    queueMicrotask(() => {
      const args = (message as { process: Partial<ChildProcess> }).process.spawnargs?.join(' ') ?? '';
      const [, path, target] = / UNIX-LISTEN:([^,]+),\S* TCP:localhost:(\d+)/.exec(args) ?? [];
      if (!path) return;
      port = Number(target);
      server.listen({ path, backlog: 4096 });
    });
  subscribe('child_process', onSpawn);
  try {
    await initialize();
    return { close };
  } catch (error) {
    close();
    throw error;
  } finally {
    unsubscribe('child_process', onSpawn);
  }
}
