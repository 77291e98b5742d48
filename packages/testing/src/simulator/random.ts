/** The same numbers for the same seed and purpose. Purposes keep one part's draws from shifting another's. */
export class Random {
  private state: number;

  constructor(seed: number, purpose: string) {
    this.state = [...purpose].reduce((state, letter) => mix(state + letter.charCodeAt(0)), mix(seed));
  }

  /** From 0, and below 1. */
  next(): number {
    return mix((this.state = (this.state + 0x9e3779b9) | 0)) / 2 ** 32;
  }

  /** Both ends included. */
  integer(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  /** As likely to lie between 1 and 10 as between 100 and 1000. */
  magnitude(least: number, most: number): number {
    return Math.round(least * (most / least) ** this.next());
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.integer(0, choices.length - 1)];
  }
}

function mix(value: number): number {
  value = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  value = Math.imul(value ^ (value >>> 13), 0xc2b2ae35);
  return (value ^ (value >>> 16)) >>> 0;
}
