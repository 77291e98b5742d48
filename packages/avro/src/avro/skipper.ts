import type { AvroInput } from './input';
import type { Shape } from './schema';

/** Steps over a value that the reader has no field for, without judging what it holds. */
export function skip(shape: Shape, input: AvroInput): void {
  switch (shape.kind) {
    case 'null':
      break;
    case 'boolean':
    case 'int':
    case 'long':
    case 'enum':
      input.long();
      break;
    case 'float':
      input.take(4);
      break;
    case 'double':
      input.take(8);
      break;
    case 'fixed':
      input.take(shape.size);
      break;
    case 'bytes':
    case 'string':
      input.take(input.int());
      break;
    case 'union':
      skip(shape.branches[input.choice(shape.branches.length)], input);
      break;
    case 'record':
      for (const field of shape.fields) skip(field.type, input);
      break;
    case 'array':
    case 'map':
      for (let left = input.block(); left > 0; left = left - 1 || input.block()) {
        if (shape.kind === 'map') input.take(input.int());
        skip(shape.items, input);
      }
  }
}
