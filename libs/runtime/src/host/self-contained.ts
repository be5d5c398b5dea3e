/** Whether this process is the agent's own executable rather than Node. The server's bundler cannot import `node:sea`. */
export function isSelfContained(): boolean {
  return process.getBuiltinModule('node:sea').isSea();
}
