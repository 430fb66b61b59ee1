import type { Middleware } from "openapi-fetch";
import { freshKey } from "./freshKey";

const HEADER = "Idempotency-Key";

/** A form that has put a key of its own into the body needs no other. */
const hasOwnKey = (body: string) => body.startsWith("{") && "key" in JSON.parse(body);

/**
 * Gives each request that changes something a key. Until the server has answered it, the same request gets the same key.
 * So a double click, or another try after a lost answer, takes effect once.
 */
export function idempotency(): Middleware {
  let unanswered: { content: string; key: string } | undefined;
  return {
    async onRequest({ request }) {
      if (request.method === "GET") return;
      const body = await request.text();
      // A clone would turn the body into a stream, which a browser's network panel cannot show.
      const sent = new Request(request, { body: body || null });
      if (hasOwnKey(body)) return sent;
      const content = `${request.method} ${request.url} ${body}`;
      if (unanswered?.content !== content) unanswered = { content, key: freshKey() };
      sent.headers.set(HEADER, unanswered.key);
      return sent;
    },
    onResponse({ request, response }) {
      // A status above 500 can be a proxy's, which does not know what the server did.
      if (response.status <= 500 && request.headers.get(HEADER) === unanswered?.key) unanswered = undefined;
    },
  };
}
