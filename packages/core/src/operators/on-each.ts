import { Observable, type OperatorFunction, type Subscriber } from 'rxjs';

/** An RxJS operator from a function that may emit any number of outputs for each input. A throw is its error. */
export function onEach<In, Out>(handle: (input: In, output: Subscriber<Out>) => void): OperatorFunction<In, Out> {
  return (source) =>
    new Observable((output) =>
      source.subscribe({
        next(input) {
          try {
            handle(input, output);
          } catch (error) {
            output.error(error);
          }
        },
        error: (error) => output.error(error),
        complete: () => output.complete(),
      }),
    );
}
