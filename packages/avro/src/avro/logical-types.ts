import { FieldFault, typeNameOf } from '@rxactly/core/codecs/error-wording';
import type { Definition } from './schema';

/** Converts between the base type's value, in which a long is a number or a bigint, and the user's. */
export interface LogicalType {
  readonly name: string;
  readonly scale?: number;
  /** Absent where the base value serves as it is. */
  readonly fromBase?: (base: never) => unknown;
  readonly toBase?: (value: unknown) => unknown;
}

const DAY = 86_400_000;
const LATEST_DATE = 8.64e15;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const DECIMAL = /^(-?\d+)(?:\.(\d+))?$/;

/** A `Date` would lose their microseconds, or claim a time zone that they lack. */
const PLAIN_LONGS = /^(time-micros|timestamp-(micros|nanos)|local-timestamp-(millis|micros|nanos))$/;

export function wrongValue(value: unknown, wanted: string): FieldFault {
  return new FieldFault(`is ${value === undefined ? 'missing' : typeNameOf(value)}, but must be ${wanted}`);
}

/** An unknown or invalid annotation leaves the base type, as Avro's specification asks. */
export function logicalTypeOf(definition: Definition): LogicalType | undefined {
  const { type, logicalType: name, size } = definition;
  if (name === 'decimal' && (type === 'bytes' || type === 'fixed')) return decimal(definition);
  if (name === 'uuid' && type === 'string') return { name, toBase: checkUuid };
  if (name === 'uuid' && type === 'fixed' && size === 16) return UUID_BYTES;
  if (name === 'date' && type === 'int') return DATE;
  if (name === 'time-millis' && type === 'int') return { name };
  if (name === 'timestamp-millis' && type === 'long') return TIMESTAMP;
  return type === 'long' && typeof name === 'string' && PLAIN_LONGS.test(name) ? { name } : undefined;
}

function dateAt(milliseconds: number): Date {
  if (Math.abs(milliseconds) <= LATEST_DATE) return new Date(milliseconds);
  throw new FieldFault('is past the range of a Date. To read it as a number, remove its logicalType from your schema');
}

const TIMESTAMP: LogicalType = {
  name: 'timestamp-millis',
  fromBase: (base: number | bigint) => dateAt(Number(base)),
  toBase(value) {
    const time = (value as Date | undefined)?.getTime?.();
    if (time === undefined || Number.isNaN(time)) throw wrongValue(value, 'a Date');
    return time;
  },
};

const dayText = (days: number): string =>
  dateAt(days * DAY)
    .toISOString()
    .slice(0, -14);

/** As text, because a `Date` shows another day in another time zone. */
const DATE: LogicalType = {
  name: 'date',
  fromBase: dayText,
  toBase(value) {
    const days = typeof value === 'string' ? Date.parse(`${value}T00:00:00Z`) / DAY : NaN;
    if (!Number.isInteger(days) || dayText(days) !== value) throw wrongValue(value, "a day such as '2026-12-31'");
    return days;
  },
};

function checkUuid(value: unknown): string {
  if (typeof value === 'string' && UUID.test(value)) return value;
  throw wrongValue(value, 'a UUID');
}

export function uuidText(bytes: Buffer): string {
  return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

const UUID_BYTES: LogicalType = {
  name: 'uuid',
  fromBase: uuidText,
  toBase: (value) => Buffer.from(checkUuid(value).replaceAll('-', ''), 'hex'),
};

function decimal({ type, size, precision, scale = 0 }: Definition): LogicalType | undefined {
  if (!isCount(precision) || !isCount(scale) || precision === 0 || scale > precision) return undefined;
  const width = type === 'fixed' ? (size as number) : undefined;
  if (width !== undefined && precision > Math.floor((8 * width - 1) * Math.log10(2))) return undefined;
  const wanted = `a decimal in a string, with at most ${precision - scale} digits before the point and ${scale} after`;
  return {
    name: 'decimal',
    scale,
    fromBase(bytes: Buffer) {
      if (bytes.length === 0) throw new FieldFault('is a decimal with no bytes');
      const unscaled = BigInt.asIntN(8 * bytes.length, BigInt(`0x${bytes.toString('hex')}`));
      const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, '0');
      return `${unscaled < 0 ? '-' : ''}${scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits}`;
    },
    toBase(value) {
      const [, whole, fraction = ''] = (typeof value === 'string' && DECIMAL.exec(value)) || [];
      if (whole === undefined || /[1-9]/.test(fraction.slice(scale))) throw wrongValue(value, wanted);
      const digits = whole + fraction.slice(0, scale).padEnd(scale, '0');
      if (digits.replace(/^-?0*/, '').length > precision) throw wrongValue(value, wanted);
      return twosComplement(BigInt(digits), width);
    },
  };
}

function isCount(value: unknown): value is number {
  return Number.isInteger(value) && (value as number) >= 0;
}

/** Big-endian, in as few bytes as hold it unless a width is given. */
function twosComplement(value: bigint, width = ((value < 0 ? ~value : value).toString(2).length >> 3) + 1): Buffer {
  return Buffer.from(
    BigInt.asUintN(8 * width, value)
      .toString(16)
      .padStart(2 * width, '0'),
    'hex',
  );
}
