export { ledger } from './common';
