import { Command, Option } from 'commander';
import { version } from '../../../package.json';
import { addClusterFlags, addSwitch, list, repeated, setting, wholeNumber } from './flags';

/** Resolves to the exit code, or to nothing for 0. */
type Action = (...args: never[]) => Promise<number | void>;

const WHEN = 'start, end, a time such as 2026-03-01T09:00Z, or a span before now such as 2h';

/** The whole command line. Each command's code, and the engine, load only once it is chosen. */
export function programOf(
  perform: (app: string, load: () => Promise<Action>, args: unknown[]) => Promise<void>,
): Command {
  const program = new Command('rxactly')
    .description('Run, try out and operate the topologies that a TypeScript or JavaScript file exports.')
    .version(version)
    .exitOverride()
    .showHelpAfterError('Add --help to see how it is used.')
    .addHelpText('after', '\nExit codes: 0 done, 1 failed, 2 wrong usage, setting or input, 3 doctor found something.');

  const command = (parent: Command, name: string, description: string, load: () => Promise<Action>): Command =>
    parent
      .command(name)
      .description(description)
      .argument('<app>', 'the file that exports the topologies')
      .addOption(setting('-t, --topology <name>', 'only this one of them'))
      .addOption(setting('-c, --config <file>', 'by default rxactly.config.ts, .js or .json, if there is one'))
      .option('--json', 'print JSON')
      .action((...args: unknown[]) => perform(args[0] as string, load, args));

  const run = command(
    program,
    'run',
    'run on Kafka, until SIGTERM',
    async () => (await import('./commands/run')).runApp,
  )
    .addOption(setting('-w, --workers <count>', 'processes to share the work').argParser(wholeNumber(1)))
    .addOption(setting('--instance <name>', 'a name that is the same after a restart'))
    .addOption(setting('--state-dir <folder>', 'where state is kept'))
    .addOption(setting('--start-at <when>', `where a new app begins: ${WHEN}`))
    .addOption(setting('--standbys <count>', "spare copies of each task's state").argParser(wholeNumber(0)))
    .addOption(setting('--session-timeout <duration>', 'how long the group waits for a silent process'))
    .addOption(setting('--stop-timeout <duration>', 'how long a stop may take'))
    .addOption(setting('--retired <names>', 'stores and repartitions that were removed on purpose').argParser(list))
    .addOption(setting('--log-level <level>', 'info by default').choices(['debug', 'info', 'warn', 'error']))
    .addOption(setting('--log-format <format>', 'json by default, or text on a terminal').choices(['json', 'text']))
    .optionsGroup('Monitoring:')
    .addOption(
      setting('--monitor-port <port>', 'serve metrics, health and the status page').argParser(wholeNumber(0, 65_535)),
    )
    .addOption(setting('--monitor-host <host>', '127.0.0.1 by default'))
    .addOption(setting('--monitor-page <where>', 'who gets the status page').choices(['loopback', 'anywhere', 'off']));
  addClusterFlags(addSwitch(run, '--tracing', 'make spans with the OpenTelemetry SDK that the app registers'));

  const dev = command(program, 'dev', 'run on files, with no broker', async () => (await import('./commands/dev')).dev)
    .requiredOption('-i, --input <topic=file>', 'a file of JSON lines, or - for standard input; repeatable', repeated)
    .option('--advance <duration>', 'let this much time pass at the end, for timers and retries')
    .option('--now <time>', 'what the clock shows at first')
    .option('--partitions <count>', 'of every topic', wholeNumber(1, 1000), 1)
    .option('--watch', 'run again when the code or an input changes');
  addLineFlags(dev);

  command(
    program,
    'describe',
    'show the steps, topics and ACLs',
    async () => (await import('./commands/describe')).describe,
  )
    .addOption(new Option('--mermaid', 'print a Mermaid flowchart').conflicts(['json', 'acls']))
    .addOption(new Option('--acls <principal>', 'print the commands that grant the ACLs').conflicts('json'));

  const doctor = command(
    program,
    'doctor',
    'find what would lose data or stall the app',
    async () => (await import('./commands/doctor')).doctor,
  )
    .option('--ignore <checks>', 'checks whose findings are accepted, with commas between', list)
    .option('--patience <duration>', 'how long a transaction may stay open', '20s');

  const lag = command(
    program,
    'lag',
    'show how far behind each partition is',
    async () => (await import('./commands/lag')).lag,
  );

  const tail = command(
    program,
    'tail',
    "print a topic's committed records",
    async () => (await import('./commands/tail')).tail,
  )
    .argument('<topic>')
    .option('-n, --count <count>', 'the last 10 by default; with --from, at most this many', wholeNumber(0))
    .option('--from <when>', WHEN)
    .option('-p, --partition <number>', 'only this one', wholeNumber(0))
    .option('-f, --follow', 'go on with new records');

  const send = command(
    program,
    'send',
    'write records, all or none',
    async () => (await import('./commands/send')).send,
  )
    .argument('<topic>')
    .argument('[file]', 'JSON lines; standard input by default')
    .option('--dry-run', 'only check the lines, with no broker');
  addLineFlags(send);

  const letters = program.command('dead-letters').description('list the records that failed, or send them back');
  const loadLetters = (): Promise<typeof import('./commands/dead-letters')> => import('./commands/dead-letters');
  const listing = command(
    letters,
    'list',
    'list those not yet sent back',
    async () => (await loadLetters()).listLetters,
  )
    .option('--all', 'also those that were')
    .option('-n, --count <count>', 'at most this many: 100 by default, and all with --json', wholeNumber(1));
  const redrive = command(letters, 'redrive', 'send each back, once', async () => (await loadLetters()).redrive);
  for (const one of [listing, redrive]) one.option('--topic <name>', 'only this dead-letter topic');

  const reset = command(
    program,
    'reset',
    'move a stopped app to another place in its input',
    async () => (await import('./commands/reset')).reset,
  )
    .requiredOption('--to <when>', `${WHEN}; with --topic, also offset:N`)
    .option('--keep-state', 'only move the offsets; by default, state is deleted')
    .option('--topic <name[:partition]>', 'move only this input, and keep state; repeatable', repeated);
  for (const one of [redrive, reset]) one.option('--dry-run', 'only show the plan').option('-y, --yes', 'do not ask');

  [doctor, lag, tail, send, listing, redrive, reset].forEach(addClusterFlags);
  return program;
}

function addLineFlags(command: Command): void {
  const formats = new Option('--lines <kind>', 'what a line holds, where that is not evident');
  command
    .option('-k, --key <[topic=]field>', 'take the key from this field of each value', repeated)
    .option('--timestamp <[topic=]field>', "take the record's time from this field", repeated)
    .addOption(formats.choices(['values', 'records', 'text']));
}
