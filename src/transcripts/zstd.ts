import { Decompress } from "fzstd";
import { messageOf } from "../error.ts";
import { inputError } from "./errors.ts";
import type { Input } from "./input.ts";

/** Four bytes can stand for 128 KiB, so only a small piece keeps what comes out at once small. */
const PIECE_BYTES = 2_048;
const BLOCK_BYTES = 512 * PIECE_BYTES;

export async function* decompressed(input: Input): AsyncGenerator<Buffer> {
  const ready: Buffer[] = [];
  const stream = new Decompress((chunk) => ready.push(Buffer.from(chunk)));
  for (let offset = 0; offset < input.size; offset += BLOCK_BYTES) {
    const block = await input.read(offset, Math.min(offset + BLOCK_BYTES, input.size));
    for (let start = 0; start < block.length; start += PIECE_BYTES) {
      try {
        stream.push(block.subarray(start, start + PIECE_BYTES), offset + start + PIECE_BYTES >= input.size);
      } catch (error) {
        const text = `this zstd file is damaged or cut short (${messageOf(error)}). Copy the whole file again.`;
        throw inputError({ file: input.name }, text, "invalid_input", error);
      }
      yield* ready.splice(0);
    }
  }
}
