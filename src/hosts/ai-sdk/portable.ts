import type { LanguageModelMiddleware } from "ai";

interface WrappedCall {
  readonly model: object;
  readonly params: object;
}

/** Middleware as AI SDK 5, 6 and 7 all accept it. A result has the type that the wrapped model gives it. */
export interface PortableMiddleware {
  /** Version 6 demands this value, 7 takes any, and none of them reads it. */
  readonly specificationVersion: "v3";
  wrapGenerate<Result>(call: WrappedCall & { readonly doGenerate: () => PromiseLike<Result> }): Promise<Result>;
  wrapStream<Result>(call: WrappedCall & { readonly doStream: () => PromiseLike<Result> }): Promise<Result>;
}

/** The wrappers are checked against the version that we depend on, and hand on the model's own results in any. */
export function portable(
  wrappers: Required<Pick<LanguageModelMiddleware, "wrapGenerate" | "wrapStream">>,
): PortableMiddleware {
  return { specificationVersion: "v3", ...wrappers } as PortableMiddleware;
}
