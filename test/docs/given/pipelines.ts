import type { Topic } from 'rxactly';

export { kafka } from './common';
export interface RiskService {
  score(payment: unknown): Promise<number>;
}
export declare const risk: RiskService;
export declare const scores: Topic<string, number>;
export declare function screen(
  payment: unknown,
  options: { signal: AbortSignal; idempotencyKey: string },
): Promise<boolean>;
