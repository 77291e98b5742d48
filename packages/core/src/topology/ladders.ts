// TypeScript infers through a chain of functions only by one signature per length. They are all kept here.
// Those with options come last: an operator that is first tried as options has lost its inferred type.
import type { OperatorFunction } from 'rxjs';
import type { Operator } from './operator';
import type { Stream } from './stream';

// prettier-ignore
export interface Pipe<K, V> {
  <K1, V1>(op1: Operator<K, V, K1, V1>): Stream<K1, V1>;
  <K1, V1, K2, V2>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>): Stream<K2, V2>;
  <K1, V1, K2, V2, K3, V3>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>): Stream<K3, V3>;
  <K1, V1, K2, V2, K3, V3, K4, V4>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>): Stream<K4, V4>;
  <K1, V1, K2, V2, K3, V3, K4, V4, K5, V5>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>): Stream<K5, V5>;
  <K1, V1, K2, V2, K3, V3, K4, V4, K5, V5, K6, V6>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>, op6: Operator<K5, V5, K6, V6>): Stream<K6, V6>;
  <K1, V1, K2, V2, K3, V3, K4, V4, K5, V5, K6, V6, K7, V7>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>, op6: Operator<K5, V5, K6, V6>, op7: Operator<K6, V6, K7, V7>): Stream<K7, V7>;
  <K1, V1, K2, V2, K3, V3, K4, V4, K5, V5, K6, V6, K7, V7, K8, V8>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>, op6: Operator<K5, V5, K6, V6>, op7: Operator<K6, V6, K7, V7>, op8: Operator<K7, V7, K8, V8>): Stream<K8, V8>;
  <K1, V1, K2, V2, K3, V3, K4, V4, K5, V5, K6, V6, K7, V7, K8, V8, K9, V9>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>, op6: Operator<K5, V5, K6, V6>, op7: Operator<K6, V6, K7, V7>, op8: Operator<K7, V7, K8, V8>, op9: Operator<K8, V8, K9, V9>): Stream<K9, V9>;
  <K1, V1, K2, V2, K3, V3, K4, V4, K5, V5, K6, V6, K7, V7, K8, V8, K9, V9, K10, V10>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>, op6: Operator<K5, V5, K6, V6>, op7: Operator<K6, V6, K7, V7>, op8: Operator<K7, V7, K8, V8>, op9: Operator<K8, V8, K9, V9>, op10: Operator<K9, V9, K10, V10>): Stream<K10, V10>;
  <K1, V1, K2, V2, K3, V3, K4, V4, K5, V5, K6, V6, K7, V7, K8, V8, K9, V9, K10, V10, K11, V11>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>, op6: Operator<K5, V5, K6, V6>, op7: Operator<K6, V6, K7, V7>, op8: Operator<K7, V7, K8, V8>, op9: Operator<K8, V8, K9, V9>, op10: Operator<K9, V9, K10, V10>, op11: Operator<K10, V10, K11, V11>): Stream<K11, V11>;
  <K1, V1, K2, V2, K3, V3, K4, V4, K5, V5, K6, V6, K7, V7, K8, V8, K9, V9, K10, V10, K11, V11, K12, V12>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>, op6: Operator<K5, V5, K6, V6>, op7: Operator<K6, V6, K7, V7>, op8: Operator<K7, V7, K8, V8>, op9: Operator<K8, V8, K9, V9>, op10: Operator<K9, V9, K10, V10>, op11: Operator<K10, V10, K11, V11>, op12: Operator<K11, V11, K12, V12>): Stream<K12, V12>;
}

// prettier-ignore
export interface Compose {
  <K, V, K1, V1>(op1: Operator<K, V, K1, V1>): Operator<K, V, K1, V1>;
  <K, V, K1, V1, K2, V2>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>): Operator<K, V, K2, V2>;
  <K, V, K1, V1, K2, V2, K3, V3>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>): Operator<K, V, K3, V3>;
  <K, V, K1, V1, K2, V2, K3, V3, K4, V4>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>): Operator<K, V, K4, V4>;
  <K, V, K1, V1, K2, V2, K3, V3, K4, V4, K5, V5>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>): Operator<K, V, K5, V5>;
  <K, V, K1, V1, K2, V2, K3, V3, K4, V4, K5, V5, K6, V6>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>, op6: Operator<K5, V5, K6, V6>): Operator<K, V, K6, V6>;
  <K, V, K1, V1, K2, V2, K3, V3, K4, V4, K5, V5, K6, V6, K7, V7>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>, op6: Operator<K5, V5, K6, V6>, op7: Operator<K6, V6, K7, V7>): Operator<K, V, K7, V7>;
  <K, V, K1, V1, K2, V2, K3, V3, K4, V4, K5, V5, K6, V6, K7, V7, K8, V8>(op1: Operator<K, V, K1, V1>, op2: Operator<K1, V1, K2, V2>, op3: Operator<K2, V2, K3, V3>, op4: Operator<K3, V3, K4, V4>, op5: Operator<K4, V4, K5, V5>, op6: Operator<K5, V5, K6, V6>, op7: Operator<K6, V6, K7, V7>, op8: Operator<K7, V7, K8, V8>): Operator<K, V, K8, V8>;
}

// prettier-ignore
export interface PerRecord<Options> {
  <K, V, V1>(op1: OperatorFunction<V, V1>): Operator<K, V, K, V1>;
  <K, V, V1, V2>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>): Operator<K, V, K, V2>;
  <K, V, V1, V2, V3>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>): Operator<K, V, K, V3>;
  <K, V, V1, V2, V3, V4>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>): Operator<K, V, K, V4>;
  <K, V, V1, V2, V3, V4, V5>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, V5>): Operator<K, V, K, V5>;
  <K, V, V1, V2, V3, V4, V5, V6>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, V5>, op6: OperatorFunction<V5, V6>): Operator<K, V, K, V6>;
  <K, V, V1, V2, V3, V4, V5, V6, V7>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, V5>, op6: OperatorFunction<V5, V6>, op7: OperatorFunction<V6, V7>): Operator<K, V, K, V7>;
  <K, V, V1, V2, V3, V4, V5, V6, V7, V8>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, V5>, op6: OperatorFunction<V5, V6>, op7: OperatorFunction<V6, V7>, op8: OperatorFunction<V7, V8>): Operator<K, V, K, V8>;
  <K, V, V1>(op1: OperatorFunction<V, V1>, options: Options): Operator<K, V, K, V1>;
  <K, V, V1, V2>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, options: Options): Operator<K, V, K, V2>;
  <K, V, V1, V2, V3>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, options: Options): Operator<K, V, K, V3>;
  <K, V, V1, V2, V3, V4>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, options: Options): Operator<K, V, K, V4>;
  <K, V, V1, V2, V3, V4, V5>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, V5>, options: Options): Operator<K, V, K, V5>;
  <K, V, V1, V2, V3, V4, V5, V6>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, V5>, op6: OperatorFunction<V5, V6>, options: Options): Operator<K, V, K, V6>;
  <K, V, V1, V2, V3, V4, V5, V6, V7>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, V5>, op6: OperatorFunction<V5, V6>, op7: OperatorFunction<V6, V7>, options: Options): Operator<K, V, K, V7>;
  <K, V, V1, V2, V3, V4, V5, V6, V7, V8>(op1: OperatorFunction<V, V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, V5>, op6: OperatorFunction<V5, V6>, op7: OperatorFunction<V6, V7>, op8: OperatorFunction<V7, V8>, options: Options): Operator<K, V, K, V8>;
}

// prettier-ignore
export interface PerBatch<Options> {
  <K, V, V1>(op1: OperatorFunction<V[], readonly V1[]>): Operator<K, V, K, V1>;
  <K, V, V1, V2>(op1: OperatorFunction<V[], V1>, op2: OperatorFunction<V1, readonly V2[]>): Operator<K, V, K, V2>;
  <K, V, V1, V2, V3>(op1: OperatorFunction<V[], V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, readonly V3[]>): Operator<K, V, K, V3>;
  <K, V, V1, V2, V3, V4>(op1: OperatorFunction<V[], V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, readonly V4[]>): Operator<K, V, K, V4>;
  <K, V, V1, V2, V3, V4, V5>(op1: OperatorFunction<V[], V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, readonly V5[]>): Operator<K, V, K, V5>;
  <K, V, V1, V2, V3, V4, V5, V6>(op1: OperatorFunction<V[], V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, V5>, op6: OperatorFunction<V5, readonly V6[]>): Operator<K, V, K, V6>;
  <K, V, V1>(op1: OperatorFunction<V[], readonly V1[]>, options: Options): Operator<K, V, K, V1>;
  <K, V, V1, V2>(op1: OperatorFunction<V[], V1>, op2: OperatorFunction<V1, readonly V2[]>, options: Options): Operator<K, V, K, V2>;
  <K, V, V1, V2, V3>(op1: OperatorFunction<V[], V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, readonly V3[]>, options: Options): Operator<K, V, K, V3>;
  <K, V, V1, V2, V3, V4>(op1: OperatorFunction<V[], V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, readonly V4[]>, options: Options): Operator<K, V, K, V4>;
  <K, V, V1, V2, V3, V4, V5>(op1: OperatorFunction<V[], V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, readonly V5[]>, options: Options): Operator<K, V, K, V5>;
  <K, V, V1, V2, V3, V4, V5, V6>(op1: OperatorFunction<V[], V1>, op2: OperatorFunction<V1, V2>, op3: OperatorFunction<V2, V3>, op4: OperatorFunction<V3, V4>, op5: OperatorFunction<V4, V5>, op6: OperatorFunction<V5, readonly V6[]>, options: Options): Operator<K, V, K, V6>;
}
