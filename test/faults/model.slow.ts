import { join } from "node:path";
import { scratchFolder } from "../engine/harness.ts";
import { describeModel } from "./model.ts";

describeModel(() => join(scratchFolder(), "store.sqlite"), 8);
