import { Observable, type OperatorFunction } from 'rxjs';

export interface Output<Out> {
  next(value: Out): void;
}

export type Handle<In, Out> = (input: In, output: Output<Out>) => void;

type SetUp<In, Out> = (output: Output<Out>) => Handle<In, Out>;

const setUps = new WeakMap<object, SetUp<never, never>>();

/** An RxJS operator from a function that may emit any number of outputs for each input. A throw is its error. */
export function onEach<In, Out>(handle: Handle<In, Out>): OperatorFunction<In, Out> {
  return settingUp(() => handle);
}

/** As `onEach`, with a function that is made for each subscription. */
export function settingUp<In, Out>(setUp: SetUp<In, Out>): OperatorFunction<In, Out> {
  const operator: OperatorFunction<In, Out> = (source) =>
    new Observable((output) => {
      const handle = setUp(output);
      return source.subscribe({
        next(input) {
          try {
            handle(input, output);
          } catch (error) {
            output.error(error);
          }
        },
        error: (error) => output.error(error),
        complete: () => output.complete(),
      });
    });
  setUps.set(operator, setUp);
  return operator;
}

/** If a step is nothing but `onEach`, a task calls its function directly, and spares each record seven calls. */
export function handleOf<In, Out>(
  operator: OperatorFunction<In, Out>,
  output: Output<Out>,
): Handle<In, Out> | undefined {
  return (setUps.get(operator) as SetUp<In, Out> | undefined)?.(output);
}
