import type { Position } from '@rxactly/core/log/index';
import { prepareCodecs } from '@rxactly/core/output/destinations';
import type { Topic } from '@rxactly/core/topology/topic';
import { listed } from '../app-file';
import { UsageError } from '../failure';
import type { KnownTopics } from '../records/known-topics';
import { checkLineFlags, type LineFlags } from '../records/line-parser';
import { readInput } from '../records/lines';
import { type FileRecord, prepareOffline, readRecords } from '../records/read-records';

export interface InputFlags extends LineFlags {
  readonly input: readonly string[];
}

export interface Input {
  readonly topic: Topic;
  readonly file: string;
  readonly records: readonly FileRecord[];
  readonly lines: readonly number[];
  /** For each partition, once they are fed: the records that went there, by index, and the first one's offset. */
  readonly fed: { readonly indexes: readonly number[]; readonly offset: number }[];
}

export function inputsOf({ input }: InputFlags): { name?: string; path: string }[] {
  return input.map((text) => {
    const [, name, path] = /^(?:([\w.-]+)=)?(.*)$/s.exec(text)!;
    return { name, path };
  });
}

export async function readInputs(flags: InputFlags, known: KnownTopics): Promise<Input[]> {
  const readable = known.names.filter((name) => known.isRead(name));
  const wanted = inputsOf(flags).map(({ name = readable.length === 1 ? readable[0] : undefined, path }) => {
    if (name === undefined) throw new UsageError(`Which topic is ${path} for? Write --input TOPIC=${path}.`);
    if (known.isRead(name) && known.find(name)) return { topic: known.find(name)!, path };
    throw new UsageError(`The topology does not read topic "${name}". It reads ${listed(readable)}.`);
  });
  checkLineFlags(
    wanted.map(({ topic }) => topic.name),
    flags,
  );
  const inputs: Input[] = [];
  for (const { topic, path } of wanted) {
    const file = await readInput(path);
    const { name } = topic;
    const codecs = await prepareCodecs(prepareOffline, topic, name, 'write');
    // What breaks the schema is let in, so that the error policy can be tried out.
    const reading = { topic: name, codecs, flags, keyedStep: known.keyedStepAfter(name), checksSchema: false };
    inputs.push({ topic, file: file.name, ...readRecords(file, reading), fed: [] });
  }
  return inputs;
}

/** Such as `payments.jsonl, line 3`. */
export function lineOf(inputs: readonly Input[], { topic, partition, offset }: Position): string | undefined {
  for (const { file, lines, fed } of inputs.filter((input) => input.topic.name === topic)) {
    const index = fed.at(partition)?.indexes[offset - fed[partition].offset];
    if (index !== undefined) return `${file}, line ${lines[index]}`;
  }
  return undefined;
}
