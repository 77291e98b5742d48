import { Observable, type OperatorFunction } from 'rxjs';

export interface Output<Out> {
  next(value: Out): void;
}

export type Handle<In, Out> = (input: In, output: Output<Out>) => void;

const handles = new WeakMap<object, Handle<never, never>>();

/** An RxJS operator from a function that may emit any number of outputs for each input. A throw is its error. */
export function onEach<In, Out>(handle: Handle<In, Out>): OperatorFunction<In, Out> {
  const operator: OperatorFunction<In, Out> = (source) =>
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
  handles.set(operator, handle);
  return operator;
}

/** If a step is nothing but `onEach`, a task calls its function directly, and spares each record seven calls. */
export function handleOf<In, Out>(operator: OperatorFunction<In, Out>): Handle<In, Out> | undefined {
  return handles.get(operator) as Handle<In, Out> | undefined;
}
