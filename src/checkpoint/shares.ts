/** Shares a room out among parts, claim by claim. No part gets more than it needs. */
export class Shares<Part extends string> {
  #left: number;
  readonly #needs: Readonly<Record<Part, number>>;
  readonly #given = new Map<Part, number>();

  constructor(room: number, needs: Readonly<Record<Part, number>>) {
    this.#left = room;
    this.#needs = needs;
  }

  of(part: Part): number {
    return this.#given.get(part) ?? 0;
  }

  /** Raises a part's share towards `tokens`, as far as there is room. */
  raise(part: Part, tokens = Infinity): void {
    const added = Math.max(0, Math.min(this.#left, Math.min(tokens, this.#needs[part]) - this.of(part)));
    this.#given.set(part, this.of(part) + added);
    this.#left -= added;
  }

  /** Raises it all the way, or not at all. */
  raiseIfRoom(part: Part, tokens: number): void {
    if (tokens - this.of(part) <= this.#left) this.raise(part, tokens);
  }
}
