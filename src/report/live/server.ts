import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { errorMessage, UserFault } from "../../faults.ts";
import { post } from "../../journal/inbox.ts";
import type { Attempt, RunState } from "../../journal/state.ts";
import { shortPath } from "../../paths.ts";
import { attemptFiles } from "../../run-folder.ts";
import { renderReport } from "../html/report.tsx";
import { attemptView, chartFiles, PICTURES } from "./attempt.ts";
import { runView } from "./run.ts";
import { lister } from "./runs.ts";
import { moduleSource, renderShell } from "./shell.ts";

const LONGEST_REQUEST = 2 ** 16;
/** An SVG that is opened in a tab of its own is a document, which this keeps from running or loading anything. */
const INERT = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:";

export interface ServeOptions {
  /** The folder of the night that the page opens on. */
  first: string;
  /** The folders of all the nights that may be shown. */
  folders(): string[];
  currentState(folder: string): RunState;
  /** The run's MLflow link as far as it is known now. It must not wait. */
  mlflowLink(folder: string, state: RunState): string | undefined;
}

/** Serves the live page on loopback. Its address holds the token. */
export async function serve(served: ServeOptions, port = 0): Promise<{ url: string; close(): void }> {
  const token = randomBytes(18).toString("base64url");
  const app = new Hono()
    .use(guard(token))
    .get(`/${token}`, (context) => context.redirect(`/${token}/`))
    .get(`/${token}/`, (context) => context.html(renderShell(shortPath(served.first))))
    .route(`/${token}`, routes(served))
    .onError((error, context) => context.text(errorMessage(error), error instanceof UserFault ? 400 : 500));
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error: NodeJS.ErrnoException) => {
    const cause = error.code === "EADDRINUSE" ? "is in use" : `cannot be used (${error.code})`;
    throw new UserFault(`Port ${port} ${cause}. Choose another with --port, or leave that out.`);
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/`,
    close: () => server.close().closeAllConnections(),
  };
}

function routes({ folders, currentState, mlflowLink }: ServeOptions): Hono {
  const listed = lister(currentState);

  /** A request's words choose among the known folders, and never become a path. */
  function night({ req }: Context): { folder: string; state: RunState } {
    const folder = folders().find((folder) => shortPath(folder) === req.query("run"));
    if (!folder) throw new UserFault("There is no such night. It may have been moved or deleted.");
    return { folder, state: currentState(folder) };
  }

  function attempt(context: Context): { folder: string; state: RunState; attempt: Attempt } {
    const { folder, state } = night(context);
    const attempt = state.attempts[Number(context.req.query("attempt")) - 1];
    if (!attempt) throw new UserFault("There is no such attempt.");
    return { folder, state, attempt };
  }

  return new Hono()
    .get("/code/:name{.+}", (context) => {
      const code = moduleSource(context.req.param("name"));
      return code ? context.body(code, 200, { "Content-Type": "text/javascript; charset=utf-8" }) : context.notFound();
    })
    .get("/nights", (context) => context.json(folders().map(listed)))
    .get("/night", (context) => {
      const { folder, state } = night(context);
      const { id, from } = context.req.query();
      const known = id === state.id && /^\d+$/.test(from) && Number(from) <= state.attempts.length ? Number(from) : 0;
      return context.json({ ...runView(folder, state, known), mlflow: mlflowLink(folder, state) });
    })
    .get("/attempt", (context) => {
      const found = attempt(context);
      return context.json(attemptView(found.folder, found.state, found.attempt));
    })
    .get("/chart", (context) => {
      const found = attempt(context);
      const name = chartFiles(found.folder, found.attempt.id).find((name) => name === context.req.query("name"));
      if (!name) return context.notFound();
      const headers = { "Content-Type": PICTURES[extname(name).toLowerCase()] ?? "", "Content-Security-Policy": INERT };
      return context.body(
        new Uint8Array(readFileSync(join(attemptFiles(found.folder, found.attempt.id).folder, name))),
        200,
        headers,
      );
    })
    .get("/report.html", (context) => {
      const { folder, state } = night(context);
      return context.html(renderReport(folder, state));
    })
    .post(
      "/steer",
      bodyLimit({ maxSize: LONGEST_REQUEST, onError: (context) => context.text("That is too long.", 413) }),
      async (context) => {
        post(night(context).folder, await context.req.json().catch(() => undefined));
        return context.body(null, 204);
      },
    );
}

/** Any port will do, since a tunnel may give the page another. */
const LOOPBACK = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/**
 * Lets in only the person who has the address. The token is its first folder, not a cookie, which the browser would
 * also send to every other server on this machine.
 */
function guard(token: string): MiddlewareHandler {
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
