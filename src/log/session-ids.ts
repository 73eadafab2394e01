import { randomUUID } from "node:crypto";

/** The id of a session that nobody named. It is a version 8 UUID, which sets it apart from the ids that apps make. */
export function generatedId(): string {
  const id = randomUUID();
  return `${id.slice(0, 14)}8${id.slice(15, 19)}8${id.slice(20)}`;
}

export function isGenerated(id: string): boolean {
  return /^[\da-f]{8}-[\da-f]{4}-8[\da-f]{3}-8[\da-f]{3}-[\da-f]{12}$/.test(id);
}

/** The session that a named one goes on as after `/new`. A client may send that id back, which names the same one. */
export function successorId(id: string, restarts: number): string {
  return restarts > 0 ? `${id.replace(/~\d+$/, "")}~${restarts}` : id;
}
