// Imported for its effect. A launch uses each schema once or twice, so compiling it costs more than it saves.
import { config } from 'zod';

config({ jitless: true });
