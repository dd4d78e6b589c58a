import { createHash, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler } from "hono";

/** Any port will do, since a tunnel may give the page another. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/**
 * Lets in only the person who has the address. The token is its first folder, not a cookie, which the browser would
 * also send to every other server on this machine.
 */
export function guard(token: string): MiddlewareHandler {
  return async (context, next) => {
    const { req } = context;
    context.header("Cache-Control", "no-store");
    context.header("Referrer-Policy", "same-origin");
    context.header("X-Content-Type-Options", "nosniff");
    context.header("X-Frame-Options", "DENY");
    context.header("Cross-Origin-Resource-Policy", "same-origin");

    const [host = "", origin] = [req.header("host"), req.header("origin")];
    if (!LOOPBACK.test(host)) return context.text("This page answers only at 127.0.0.1 and localhost.", 403);
    const reads = req.method === "GET" || req.method === "HEAD";
    if (origin !== `http://${host}` && (origin !== undefined || !reads)) {
      return context.text("This request did not come from the page itself.", 403);
    }
    if (!timingSafeEqual(digest(req.path.split("/")[1] ?? ""), digest(token))) {
      return context.text("Open the whole address that `nightfit ui` printed. It is new at each start.", 403);
    }
    return next();
  };
}
