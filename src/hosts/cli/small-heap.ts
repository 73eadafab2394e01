import { stat } from "node:fs/promises";

const LARGE_BYTES = 16 * 2 ** 20;

/**
 * Reading a large log makes garbage so fast that V8 grows its heap to several times what is in use. This has it
 * collect sooner. It is for a command that owns its process, and would only slow the start of a short one.
 */
export async function keepHeapSmall(file: string): Promise<void> {
  // Whatever is wrong with the file, its reader will say.
  const size = await stat(file).then(
    ({ size }) => size,
    () => 0,
  );
  if (size <= LARGE_BYTES) return;
  const { setFlagsFromString } = await import("node:v8");
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--heap-growing-percent=50");
}
