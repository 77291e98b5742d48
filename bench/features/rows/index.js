import { codecs } from './codecs.js';
import { commandLine } from './command-line.js';
import { databases } from './databases.js';
import { durable } from './durable.js';
import { joins } from './joins.js';
import { messaging } from './messaging.js';
import { shapes } from './shapes.js';
import { state } from './state.js';
import { stateless } from './stateless.js';
import { testKit } from './test-kit.js';
import { timed } from './timed.js';
import { variants } from './variants.js';

export const rows = [
  variants,
  stateless,
  durable,
  timed,
  joins,
  databases,
  codecs,
  shapes,
  state,
  messaging,
  testKit,
  commandLine,
].flat();
