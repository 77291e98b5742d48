const COLUMNS = [
  ['Row', -46],
  ['Per', -7],
  ['Small', 9],
  ['Wall µs', 8],
  ['CPU µs', 8],
  ['×10: wall µs', 12],
  ['CPU µs', 8],
  ['MiB', 5],
];

function lineOf(cells) {
  const padded = COLUMNS.map(([, width], at) => (width < 0 ? cells[at].padEnd(-width) : cells[at].padStart(width)));
  return `| ${padded.join(' | ')} |`;
}

const figure = (number) => number.toLocaleString('en', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

/** In Markdown. */
export const heading = [
  lineOf(COLUMNS.map(([title]) => title)),
  lineOf(COLUMNS.map(([, width]) => (width < 0 ? '-'.repeat(-width) : `${'-'.repeat(width - 1)}:`))),
].join('\n');

/** Each figure is the least of its rounds, since whatever else the machine does only adds to it. */
export function lineFor({ name, per = 'record' }, counts, rounds) {
  const least = (size, field) => Math.min(...rounds.map((results) => results[size][field]));
  const times = counts.flatMap((count, size) => ['wallUs', 'cpuUs'].map((field) => figure(least(size, field) / count)));
  return lineOf([name, per, counts[0].toLocaleString('en'), ...times, String(Math.round(least(1, 'bytes') / 2 ** 20))]);
}
