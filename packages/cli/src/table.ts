import Table from 'cli-table3';
import { harmless } from './terminal';

const BORDERS = ['top', 'bottom']
  .flatMap((edge) => [edge, `${edge}-mid`, `${edge}-left`, `${edge}-right`])
  .concat('left', 'left-mid', 'mid', 'mid-mid', 'right', 'right-mid');
const chars = { ...Object.fromEntries(BORDERS.map((name) => [name, ''])), middle: '  ' };
const style = { head: [], border: [], 'padding-left': 0, 'padding-right': 0 };

/** Columns with no borders, one line per row, so that grep and awk can read them. A head that ends in `>` aligns right. */
export function table(head: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  const colAligns = head.map((name) => (name.endsWith('>') ? 'right' : 'left'));
  const drawn = new Table({ head: head.map((name) => name.replace(/>$/, '')), colAligns, chars, style });
  for (const row of rows) drawn.push(row.map((cell) => harmless(String(cell).replace(/\s+/g, ' '))));
  return drawn
    .toString()
    .split('\n')
    .map((line) => line.trimEnd())
    .join('\n');
}
