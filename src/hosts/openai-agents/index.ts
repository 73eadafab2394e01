export { type Compaction, type CompactionOptions, createCompaction, withCompaction } from "./compaction.ts";
