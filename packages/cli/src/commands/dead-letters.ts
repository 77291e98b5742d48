import { prepareCodec, prepareCodecs } from '@rxactly/core/output/destinations';
import { resendLetters } from '@rxactly/core/policies/resend';
import { systemClock } from '@rxactly/core/time/clock';
import { describePlan } from '@rxactly/core/topology/description';
import { type AppFile, listed, loadAppFile, plansOf } from '../app-file';
import { withCluster } from '../cluster';
import { loadConfig } from '../config';
import { UsageError } from '../failure';
import type { ClusterFlags } from '../flags';
import { KnownTopics } from '../records/known-topics';
import { causeOf, type Letter, lettersIn, statusOf } from '../records/letters';
import { contentsJson, type Show, showing } from '../records/show-record';
import { table } from '../table';
import { confirm, counted, print, printJson, remark, withProgress } from '../terminal';
import { isoTime } from '../times';

interface LetterFlags extends ClusterFlags {
  readonly topic?: string;
  readonly all?: boolean;
  readonly count?: number;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
}

const USUAL_ROWS = 100;
const LONGEST_CELL = 200;

export async function listLetters(app: string, flags: LetterFlags): Promise<void> {
  const config = await loadConfig(flags);
  const file = await loadAppFile(app, flags);
  const topics = letterTopicsOf(file, flags);
  const known = new KnownTopics(file);
  const shows = new Map<string, Show>();
  const show: (letter: Letter) => ReturnType<Show> = async ({ record, origin }) => {
    const name = origin?.topic ?? '';
    if (!shows.has(name)) {
      const topic = origin && known.find(name);
      shows.set(name, showing(topic && (await prepareCodecs(prepareCodec, topic, name, 'read'))));
    }
    return shows.get(name)!(record);
  };
  const most = flags.count ?? (flags.json ? Infinity : USUAL_ROWS);
  const rows: string[][] = [];
  await withCluster(flags, config, async ({ log }) => {
    let count = 0;
    for await (const letter of lettersIn(log, topics, flags.all === true)) {
      if (count++ === most) return remark(`These are the first ${most}. There are more: raise --count.`);
      const { topic, partition, record, origin } = letter;
      const { offset, timestamp } = record;
      const [shown, status, cause] = [await show(letter), statusOf(letter), origin && causeOf(record, origin)];
      if (flags.json) {
        const head = JSON.stringify({ topic, partition, offset, timestamp, status, ...cause }).slice(0, -1);
        await print(`${head},${contentsJson(shown, origin?.headers ?? record.headers)}}`);
      } else {
        const from = cause ? `${cause.from.topic} ${cause.from.partition}:${cause.from.offset}` : '-';
        rows.push(
          [isoTime(timestamp), status, from, shown.key, cause?.step ?? '-', cause?.error ?? '-'].map(shortened),
        );
      }
    }
  });
  if (flags.json) return;
  if (rows.length === 0) return print(`No dead letter is ${flags.all ? '' : 'waiting '}in ${listed(topics)}.`);
  return print(table(['FAILED', 'STATUS', 'FROM', 'KEY', 'STEP', 'ERROR'], rows));
}

export async function redrive(app: string, flags: LetterFlags): Promise<void> {
  const config = await loadConfig(flags);
  const topics = letterTopicsOf(await loadAppFile(app, flags), flags);
  await withCluster(flags, config, async ({ log }) => {
    const routes = new Map<string, { from: string; to: string | null; letters: number }>();
    await withProgress('Counting', async () => {
      for await (const letter of lettersIn(log, topics, false)) {
        const [from, to] = [letter.topic, statusOf(letter) === 'waiting' ? letter.origin!.topic : null];
        const key = JSON.stringify([from, to]);
        routes.set(key, { from, to, letters: (routes.get(key)?.letters ?? 0) + 1 });
      }
    });
    const plan = [...routes.values()];
    const rows = plan.map(({ from, to, letters }) => [
      from,
      to ?? '(passed over: truncated, or no dead letter)',
      letters,
    ]);
    const say = flags.json ? remark : print;
    if (plan.length === 0) await say(`No dead letter is waiting in ${listed(topics)}.`);
    else
      await say(
        `${table(['FROM', 'BACK TO', 'LETTERS>'], rows)}\n\nEvery other consumer of those topics sees them a second time.`,
      );
    if (flags.dryRun || plan.length === 0) return flags.json ? printJson({ plan, sent: 0, skipped: [] }) : undefined;

    await confirm('Send them back?', flags);
    let sent = 0;
    const skipped = [];
    for (const topic of new Set(plan.map(({ from }) => from))) {
      const report = await withProgress(`Sending "${topic}" back`, () => resendLetters(topic, log, systemClock));
      sent += report.sent;
      for (const letter of report.skipped) skipped.push({ topic, ...letter });
    }
    if (flags.json) return printJson({ plan, sent, skipped });
    return print(
      `Sent ${counted(sent, 'letter')} back${skipped.length > 0 ? `, and passed over ${skipped.length}` : ''}.`,
    );
  });
}

function letterTopicsOf(file: AppFile, { topic }: LetterFlags): string[] {
  if (topic !== undefined) return [topic];
  const names = new Set(plansOf(file).flatMap((plan) => describePlan(plan).steps.flatMap((step) => step.deadLetters)));
  if (names.size > 0) return [...names];
  throw new UsageError(`No topology in ${file.path} has a deadLetter() policy. Name a topic with --topic.`);
}

function shortened(text: string): string {
  return text.length > LONGEST_CELL ? `${text.slice(0, LONGEST_CELL)}…` : text;
}
