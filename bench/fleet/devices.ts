// A part of the simulated fleet. A process may hold only so many connections.
import { Swarm } from '../../scripts/fleet/swarm.js';
import { offer } from './remote.js';

offer(new Swarm());
