export * from './file-lock.js';
export * from './state-files.js';
export * from './read-saved.js';
