export { addRunCommand } from '../start/command.js';
