import { randomUUID } from "node:crypto";
import { FORMATS, type Format } from "../conversation/codec.ts";

/** The id of a session that nobody named. It is a version 8 UUID, which sets it apart from the ids that apps make. */
export function generatedId(): string {
  const id = randomUUID();
  return `${id.slice(0, 14)}8${id.slice(15, 19)}8${id.slice(20)}`;
}

export function isGenerated(id: string): boolean {
  return /^[\da-f]{8}-[\da-f]{4}-8[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/.test(id);
}

const RESTARTS = /~(\d+)$/;

const restartsOf = (id: string): number => Number(RESTARTS.exec(id)?.[1] ?? 0);

/** The session that a named one goes on as after `/new`. A client may send that id back, which names the same one. */
export function successorId(id: string, restarts: number): string {
  return restarts > 0 ? `${id.replace(RESTARTS, "")}~${restarts}` : id;
}

export const nextId = (id: string): string => successorId(id, restartsOf(id) + 1);

export const isSuccessor = (later: string, id: string): boolean =>
  restartsOf(later) > restartsOf(id) && later === successorId(id, restartsOf(later));

/** Where a named conversation goes on once its client has changed to an API with another format. */
export const idInFormat = (id: string, format: Format): string => `${withoutFormat(id)}/${format}`;

export function withoutFormat(id: string): string {
  const at = id.lastIndexOf("/");
  return at > 0 && FORMATS.includes(id.slice(at + 1) as Format) ? id.slice(0, at) : id;
}
