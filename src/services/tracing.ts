import { type Attributes, SpanStatusCode, trace } from "@opentelemetry/api";
import { messageOf } from "../error.ts";

/** Runs `work` in an OpenTelemetry span. Without an SDK in the process this costs next to nothing. */
export function traced<T>(
  name: string,
  attributes: Attributes,
  work: (annotate: (more: Attributes) => void) => Promise<T>,
): Promise<T> {
  return trace.getTracer("throughline").startActiveSpan(`throughline.${name}`, { attributes }, async (span) => {
    try {
      return await work((more) => span.setAttributes(more));
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
      throw error;
    } finally {
      span.end();
    }
  });
}
