import { describe } from "vitest";
import { hostContract } from "./contract.ts";
import { SLOW } from "./drivers.ts";

describe.each(Object.entries(SLOW))("%s", (_, driver) => hostContract(driver));
