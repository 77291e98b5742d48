export type { Config } from './config';
export { main } from './main';
