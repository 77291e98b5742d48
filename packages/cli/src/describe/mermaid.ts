import type { Description } from '@rxactly/core/topology/description';
import { titleOf } from './text';

/** One chart for all, in which topologies meet at the topics that they share. */
export function asMermaid(topologies: readonly Description[]): string {
  const topics = new Map<string, string>();
  const topicId = (name: string): string => {
    if (!topics.has(name)) topics.set(name, `topic${topics.size + 1}`);
    return topics.get(name)!;
  };
  const lines = topologies.flatMap(({ name, steps, edges, stores }, index) => {
    const own = (id: string): string => `app${index + 1}${id}`;
    const ids = new Map(steps.map(({ id, topic }) => [id, topic === undefined ? own(id) : topicId(topic)]));
    const letters = new Set(steps.flatMap(({ deadLetters }) => deadLetters));
    const inside = [
      ...steps.filter(({ topic }) => topic === undefined).map((step) => `${own(step.id)}(${quoted(titleOf(step))})`),
      ...stores.map(({ name }, at) => `${own(`store${at + 1}`)}[(${quoted(name)})]`),
    ];
    return [
      `subgraph ${own('')} [${quoted(name)}]`,
      ...inside.map((line) => `  ${line}`),
      'end',
      ...edges
        .filter(({ topic }) => topic === undefined)
        .map(({ from, to, side }) => `${ids.get(from)} -->${side ? `|${quoted(side)}|` : ''} ${ids.get(to)}`),
      ...stores.flatMap(({ step }, at) => (step ? `${ids.get(step)} -.- ${own(`store${at + 1}`)}` : [])),
      ...steps.flatMap(({ id, globalTables }) =>
        globalTables.map((topic) => `${topicId(topic)} -.->|"global table"| ${own(id)}`),
      ),
      ...Array.from(letters, (topic) => `${own('')} -.->|"dead letters"| ${topicId(topic)}`),
    ];
  });
  const boxes = Array.from(topics, ([name, id]) => `${id}[[${quoted(name)}]]`);
  return ['flowchart TD', ...[...boxes, ...lines].map((line) => `  ${line}`)].join('\n');
}

/** Mermaid reads HTML and Markdown in a label, but not in its entity codes. */
function quoted(text: string): string {
  const safe = text.replace(/(?<=^|\W)_|_(?=\W|$)|[^\p{L}\p{N} _.-]/gu, (mark) => `#${mark.codePointAt(0)};`);
  return `"${safe}"`;
}
