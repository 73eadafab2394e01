import { describe } from "vitest";
import { hostContract } from "./contract.ts";
import { DRIVERS } from "./drivers.ts";

describe.each(Object.entries(DRIVERS))("%s", (_, driver) => hostContract(driver));
