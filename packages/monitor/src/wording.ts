const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });

export const count = (value: number): string => whole.format(value);
export const roughly = (value: number): string => (value < 10 ? short : value < 1000 ? whole : compact).format(value);

type Units = readonly (readonly [name: string, size: number])[];
const TIME: Units = [
  ['ms', 1],
  ['s', 1000],
  ['min', 60_000],
  ['h', 3_600_000],
  ['d', 86_400_000],
];
const BYTES: Units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'].map((name, power) => [name, 1024 ** power]);

export const duration = (ms: number): string => inUnits(ms, TIME);
export const size = (bytes: number): string => inUnits(bytes, BYTES);

function inUnits(value: number, units: Units): string {
  const [name, unit] = units.findLast(([, size]) => value >= size) ?? units[0];
  return `${(value < 10 * unit ? short : whole).format(value / unit)} ${name}`;
}
