/// <reference lib="es2024.string" />
import { isUint8Array } from 'node:util/types';
import { FieldFault, within } from '@rxactly/core/codecs/error-wording';
import protobuf from 'protobufjs';
import { wrongValue } from '../avro/logical-types';
import { checkObject, refuseUnknownFields } from '../avro/writer';

type Fields = Record<string, unknown>;

const isLong = (type: string): boolean => type.endsWith('64');
const isUnsigned = (type: string): boolean => /^(uint|fixed)/.test(type);

function bigintOf(long: protobuf.Long | number, type: string): bigint {
  if (typeof long === 'number') return BigInt(long);
  const bits = (BigInt(long.high >>> 0) << 32n) | BigInt(long.low >>> 0);
  return isUnsigned(type) ? bits : BigInt.asIntN(64, bits);
}

/** A decoded message as plain data. A field that can be unset, and is, is left out; any other has its default. */
export function plainOf(type: protobuf.Type, message: Fields): Fields {
  const plain: Fields = {};
  for (const field of type.fieldsArray) {
    const value = message[field.name];
    if (field instanceof protobuf.MapField) {
      const entries = Object.entries(value as Fields).map(([key, item]) => [
        // protobufjs keeps a 64-bit key as a hash.
        isLong(field.keyType) && key !== '0' ? bigintOf(protobuf.util.longFromHash(key), field.keyType) : key,
        plainItem(field, item),
      ]);
      plain[field.name] = Object.fromEntries(entries);
    } else if (field.repeated) plain[field.name] = (value as unknown[]).map((item) => plainItem(field, item));
    else if (Object.hasOwn(message, field.name)) plain[field.name] = plainItem(field, value);
    else if (!field.hasPresence && !(field.resolvedType instanceof protobuf.Type)) {
      plain[field.name] = plainItem(field, value);
    }
  }
  return plain;
}

function plainItem({ type, resolvedType }: protobuf.FieldBase, item: unknown): unknown {
  if (resolvedType instanceof protobuf.Type) return plainOf(resolvedType, (item ?? resolvedType.create()) as Fields);
  if (resolvedType) return resolvedType.valuesById[item as number] ?? item;
  if (type === 'bytes') return Buffer.from(item as Uint8Array);
  return isLong(type) ? bigintOf(item as protobuf.Long, type) : item;
}

/** Plain data as protobufjs encodes it. Its own `fromObject` would turn what does not fit into something that does. */
export function messageOf(type: protobuf.Type, plain: unknown, ignoresUnknownFields: boolean): Fields {
  checkObject(plain);
  if (!ignoresUnknownFields) refuseUnknownFields(plain, Object.keys(type.fields));
  const isSet = (name: string): boolean => plain[name] !== undefined && plain[name] !== null;
  const crowded = type.oneofsArray.find(({ oneof }) => oneof.filter(isSet).length > 1);
  if (crowded) throw new FieldFault(`sets more than one field of "${crowded.name}"`);

  const message: Fields = {};
  for (const field of type.fieldsArray) {
    const value = plain[field.name];
    const convert = (item: unknown): unknown =>
      field.resolvedType instanceof protobuf.Type
        ? messageOf(field.resolvedType, item, ignoresUnknownFields)
        : field.resolvedType
          ? enumNumber(field.resolvedType, item)
          : scalar(field.type, item);
    try {
      if (!isSet(field.name) && !field.required) continue;
      if (field instanceof protobuf.MapField) {
        checkObject(value);
        const entries = Object.entries(value).map(([key, item]) => [mapKey(field.keyType, key), convert(item)]);
        message[field.name] = Object.fromEntries(entries);
      } else if (field.repeated) {
        if (!Array.isArray(value)) throw wrongValue(value, 'an array');
        message[field.name] = Array.from(value, convert);
      } else {
        const converted = convert(value);
        // Other languages leave a default out, and a key must have the same bytes in all of them.
        if (field.hasPresence || !isZero(field, converted)) message[field.name] = converted;
      }
    } catch (error) {
      throw within(error, field.name);
    }
  }
  return message;
}

function isZero({ type }: protobuf.Field, value: unknown): boolean {
  if (type === 'bytes' || type === 'string') return (value as string).length === 0;
  return Object.is(value, 0) || value === false || value === '0';
}

function enumNumber({ name, values }: protobuf.Enum, value: unknown): unknown {
  // A number is a symbol from a later schema, on its way through.
  if (typeof value === 'number') return scalar('int32', value);
  if (typeof value === 'string' && Object.hasOwn(values, value)) return values[value];
  throw wrongValue(value, `a symbol of ${name}`);
}

function mapKey(type: string, key: string): string {
  if (type === 'string') scalar(type, key);
  else if (type === 'bool') scalar(type, key === 'true' || key === 'false' || undefined);
  else scalar(type, /^-?\d{1,20}$/.test(key) ? BigInt(key) : key);
  return key;
}

function scalar(type: string, value: unknown): unknown {
  if (type === 'string' && typeof value === 'string' && value.isWellFormed()) return value;
  if (type === 'bool' && typeof value === 'boolean') return value;
  if (type === 'bytes' && isUint8Array(value)) return value;
  if ((type === 'double' || type === 'float') && typeof value === 'number') return value;
  if (/(32|64)$/.test(type) && (typeof value === 'bigint' || Number.isSafeInteger(value))) {
    const whole = BigInt(value as number);
    const wrapped = (isUnsigned(type) ? BigInt.asUintN : BigInt.asIntN)(isLong(type) ? 64 : 32, whole);
    if (wrapped === whole) return isLong(type) ? String(whole) : Number(whole);
  }
  throw wrongValue(value, `a valid ${type}`);
}
