export * from './edit-text.js';
export * from './read-text.js';
