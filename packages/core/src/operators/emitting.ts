import type { OperatorFunction } from 'rxjs';
import { settingUp } from './on-each';

/** An RxJS operator for a step that also emits from timers. `setUp` gets the way out, and gives the input's handler. */
export function emitting<In, Out>(
  setUp: (emit: (output: Out) => void) => (input: In) => void,
): OperatorFunction<In, Out> {
  return settingUp((output) => setUp((value) => output.next(value)));
}
