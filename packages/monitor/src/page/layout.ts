import { graphlib, layout } from '@dagrejs/dagre';
import type { DescribedStep, Description } from '@rxactly/core/topology/description';

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** Its point is its centre. */
export interface Box extends Point {
  readonly step: DescribedStep;
  readonly title: string;
  readonly width: number;
  readonly height: number;
}

export interface Arrow {
  readonly points: readonly Point[];
  readonly label?: Point & { readonly text: string };
}

export interface PartLayout {
  readonly width: number;
  readonly height: number;
  readonly boxes: readonly Box[];
  readonly arrows: readonly Arrow[];
}

const CHARACTER_WIDTH = 7.6;
const LONGEST_TITLE = 32;
const [LEAST_WIDTH, HEIGHT] = [150, 66];

/** Each part is a row of its own, as one chain through every repartition would be too wide to read. */
export function layOut({ steps, edges }: Description): PartLayout[] {
  return [...new Set(steps.map(({ part }) => part))].map((part) => {
    const members = new Map(steps.filter((step) => step.part === part).map((step) => [step.id, step]));
    const inner = edges.filter(({ from, topic }) => members.has(from) && topic === undefined);
    const graph = new graphlib.Graph({ multigraph: true });
    graph.setGraph({ rankdir: 'LR', nodesep: 14, ranksep: 30, marginx: 2, marginy: 4 });
    for (const step of members.values()) {
      const title = titleOf(step);
      const width = Math.max(LEAST_WIDTH, Math.round(title.length * CHARACTER_WIDTH) + 28);
      graph.setNode(step.id, { step, title, width, height: HEIGHT });
    }
    inner.forEach(({ from, to, side }, index) => {
      const room = side === undefined ? {} : { width: shortened(side).length * CHARACTER_WIDTH, height: 14 };
      graph.setEdge(from, to, { ...room, labelpos: 'c' }, String(index));
    });
    layout(graph);
    const arrows = inner.map(({ from, to, side }, index): Arrow => {
      const { points, x, y } = graph.edge(from, to, String(index)) as Arrow & Point;
      const [start, end] = [from, to].map((id) => graph.node(id) as Box);
      // Dagre aims at the centres, and so may meet a box at its top or bottom.
      const bends = points.slice(1, -1);
      const ends = [sideOf(start, 1, bends[0]), sideOf(end, -1, bends.at(-1)!)];
      return {
        points: [ends[0], ...bends, ends[1]],
        label: side === undefined ? undefined : { x, y, text: shortened(side) },
      };
    });
    const { width, height } = graph.graph() as PartLayout;
    return { width, height, arrows, boxes: [...members.keys()].map((id) => graph.node(id) as Box) };
  });
}

/** The point on a box's right (1) or left (-1) side that faces the other point. */
function sideOf({ x, y, width, height }: Box, side: 1 | -1, other: Point): Point {
  return { x: x + (side * width) / 2, y: y + Math.max(-height / 4, Math.min(height / 4, other.y - y)) };
}

function titleOf({ topic, label }: DescribedStep): string {
  return shortened(topic?.endsWith('.repartition') ? label.replace(/^repartition /, '') : (topic ?? label));
}

export function shortened(text: string, longest = LONGEST_TITLE): string {
  const characters = [...text];
  return characters.length > longest ? `${characters.slice(0, longest - 1).join('')}…` : text;
}
