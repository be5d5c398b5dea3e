// The client opens a linked worktree's git folder to commands, even where that lies in a denied folder.
import type { Note } from '../sources/source.js';
import { fileNote } from './findings.js';
import type { UserContext } from './user-context.js';

export function gitFolderNotes({ user, defeats }: UserContext): Note[] {
  return user.projects.flatMap(({ folder, sharedGit }): Note[] => {
    const deny = sharedGit === undefined ? undefined : defeats(folder).byGitFolder(sharedGit);
    if (!deny) return [];
    const message = `A session started in the worktree ${folder} can read its git folder ${sharedGit}, although ${deny.origin.key} denies it.`;
    const remedy =
      'Remove the worktree (git worktree remove), or move its repository out of the denied folder. To prevent it, list the path in sandbox.credentials.files with mode "deny" in the policy.';
    const note = fileNote({ file: `${folder}/.git`, scope: 'project' }, message, remedy);
    return [{ ...note, effect: 'widens', lock: 'readPaths' }];
  });
}
