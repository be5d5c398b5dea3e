export * from './file-lock.js';
export * from './read-json.js';
export * from './write-atomic.js';
export * from './read-saved.js';
