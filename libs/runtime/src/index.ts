export {
  checkClientSandbox,
  checkSandbox,
  type Availability,
  type CanaryOptions,
} from './host/availability.js';
export { GIT_WRAPPER, GIT_WRAPPER_FILE, withGitWrapper } from './inside/git/wrapper.js';
export { loginShellLine } from './inside/login-shell.js';
export { LEARN_FILE, LEARN_PIPE, learnFile } from './inside/learning.js';
export { followPorts, PORTS_FILE, portsFile } from './inside/local-ports.js';
export { prepareScript, type Preparation } from './inside/prepare.js';
export { serveGit } from './git-broker/broker.js';
export type { BrokerLimits } from './git-broker/limits.js';
export { disarmSubmodule } from './git-broker/new-submodules.js';
export { REQUEST_PIPE as GIT_REQUESTS, writeGitScripts } from './inside/git/broker-scripts.js';
export { buildSandbox, type BuildOrder, type Built } from './launch/build.js';
export { BROKER_VARIABLE, type Companion, type CompanionPlace } from './launch/companion.js';
export type { Word } from './launch/entry-script.js';
export { exitCodeOf, launch, type LaunchOptions, type ProxyPlace, type Sandboxed } from './launch/launch.js';
export { makeGrantedFolders } from './launch/granted-folders.js';
export { holdPresence } from './launch/janitor.js';
export { whyKeptClosed } from './learning/gate.js';
export { serveLearning } from './learning/proxy.js';
export type { Domains } from './srt/config.js';
export { startSandboxProxy, type BlockedHost, type SandboxProxy } from './srt/proxy.js';
export { makeScratch } from './launch/scratch.js';
export { isWithin, realLocation, selfAndParents } from './host/paths.js';
export type { Unavailable, UnavailableCause } from './host/unavailable.js';
export * from './planning/caller.js';
export { kindOf, listFolder, readMounts } from './planning/host-disk.js';
export { protectedInTree } from './planning/working-tree.js';
export { rulesFor } from './planning/host-rules.js';
export { findInstall, isRunnable, isSelfContained, SHELL, SYSTEM_PATH } from './host/programs.js';
export * from './launch/start.js';
