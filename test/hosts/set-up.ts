import { onTestFinished } from "vitest";
import { startStage } from "./stage.ts";

/** A stage for the length of one test. */
export async function setUp(driver, options) {
  const stage = await startStage(driver, options);
  onTestFinished(() => stage.close());
  return stage;
}
