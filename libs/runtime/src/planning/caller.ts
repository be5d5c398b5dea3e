// Who starts a command, and on what machine. Every path here is the host's.
import type { SettingsSource } from '@lockstep/targets';
import type { Platform } from '@lockstep/model';

export interface Caller {
  platform: Platform;
  home: string;
  /** Where a deny of `~/x` applies: the caller's home, or every home when it is unknown whose they are. */
  homes: string[];
  project: string;
  /** Read once: what a running command does to these files cannot reach it. */
  sources: SettingsSource[];
}

/** The file system that the rules speak of: the machine's own, or a folder that stands for one. */
export interface RootView {
  /** Null for the machine itself. */
  folder: string | null;
  /** Where an inside path lies, with no link followed. */
  place(path: string): string;
  /** The same with links followed. Throws on a loop. */
  host(path: string): string;
  /** How a host path looks from inside, or null when it lies outside. */
  inside(hostPath: string): string | null;
}

/** All paths have their links followed. */
export interface Repository {
  /** The top of the working tree. */
  top: string;
  /** The git folder that a commit writes; for a linked worktree, the one that all worktrees share. */
  store: string;
  /** What would run code on the host if a command changed it. */
  guarded: string[];
  /** More such files, which are deleted after the command: git fails on a placeholder there, and never makes them itself. */
  discard: string[];
}

export interface Surroundings {
  root: RootView;
  /** The repository that contains the project. */
  repository: Repository | null;
  /** The launcher's own paths, which no command may read. */
  hidden: readonly string[];
  /** Those which no command may change. */
  guarded: readonly string[];
}

/** How an extension's sandbox differs from a command's. */
export interface ExtensionPlaces {
  /** Writable beside the project, even inside a denied home. */
  writable: readonly string[];
  /** Folders that the policy makes writable, and that this extension must not load code from. */
  hidden?: readonly string[];
}

/** `RootView.host`, but a loop of links is left for the kernel to refuse. */
export function hostOrSelf(root: RootView, inside: string): string {
  try {
    return root.host(inside);
  } catch {
    return root.place(inside);
  }
}
