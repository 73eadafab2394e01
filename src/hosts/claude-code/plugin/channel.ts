/** What one end of a channel can be asked to do. Arguments and results are JSON. */
export type Methods<T> = { readonly [Name in keyof T]: (argument: never) => unknown };

interface Line {
  readonly id: number;
  /** Only a call has a method. A line without one answers the call with its id. */
  readonly method?: string;
  readonly value?: unknown;
  readonly error?: string;
}

/**
 * Calls in both directions over a pair of pipes, one JSON value a line. It also runs inside Claude Code, where a
 * plugin has neither Node nor packages.
 */
export class Channel<Theirs extends Methods<Theirs>> {
  readonly #write: (line: string) => Promise<void> | void;
  readonly #ours: object;
  readonly #waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  #unfinished = "";
  #calls = 0;
  #ended: Error | undefined;

  constructor(write: (line: string) => Promise<void> | void, ours: object) {
    this.#write = write;
    this.#ours = ours;
  }

  get isOpen(): boolean {
    return this.#ended === undefined;
  }

  call<Name extends keyof Theirs & string>(
    method: Name,
    value: Parameters<Theirs[Name]>[0],
  ): Promise<Awaited<ReturnType<Theirs[Name]>>> {
    if (this.#ended) return Promise.reject(this.#ended);
    const id = ++this.#calls;
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      void this.#send({ id, method, value });
    });
  }

  /** Takes the next piece of what the other end wrote, which may stop anywhere. */
  receive(piece: string): void {
    const [first = "", ...rest] = piece.split("\n");
    const lines = [this.#unfinished + first, ...rest];
    this.#unfinished = lines.pop() ?? "";
    for (const text of lines) {
      const line: Line = JSON.parse(text);
      if (line.method === undefined) this.#settle(line);
      else void this.#answer(line.method, line);
    }
  }

  /** Fails every call that is waiting, and all later ones. */
  end(reason: unknown): void {
    this.#ended ??= reason instanceof Error ? reason : new Error(String(reason));
    for (const { reject } of this.#waiting.values()) reject(this.#ended);
    this.#waiting.clear();
  }

  async #send(line: Line): Promise<void> {
    try {
      await this.#write(`${JSON.stringify(line)}\n`);
    } catch (error) {
      this.end(error);
    }
  }

  #settle({ id, value, error }: Line): void {
    const waiting = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (error === undefined) waiting?.resolve(value);
    else waiting?.reject(new Error(error));
  }

  async #answer(method: string, { id, value }: Line): Promise<void> {
    try {
      await this.#send({ id, value: await Reflect.get(this.#ours, method).call(this.#ours, value) });
    } catch (error) {
      await this.#send({ id, error: error instanceof Error ? error.message : String(error) });
    }
  }
}
