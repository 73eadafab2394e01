export const QUALITY_OPTIONS = {
  model: { type: "string" },
  "base-url": { type: "string" },
  out: { type: "string" },
  split: { type: "string" },
  only: { type: "string" },
  conversations: { type: "string" },
  prepare: { type: "boolean" },
} as const;

export type QualityOptions = {
  readonly [Name in keyof typeof QUALITY_OPTIONS]?: Name extends "prepare" ? boolean : string;
};
