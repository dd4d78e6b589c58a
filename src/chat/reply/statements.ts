// As much of Python's grammar as it takes to tell which of a reply's blocks lean on which.

/** A statement at the top level of a module. */
export interface Statement {
  code: string;
  /** The names that it defines or imports. A star import gives "*". */
  binds: string[];
  /** Those whose values it may change in place. */
  changes: string[];
  /** The names that it reads and does not define within itself. */
  uses: string[];
}

const TEXT = /#.*|[fF]?("""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')/g;
const NAME = /(?<![\w.])[A-Za-z_]\w*/g;
const IMPORT = /^[ \t]*(?:from [\w.]+ )?import\b(.*)/gm;
const GOES_ON = /^([\s)\]}]|$|(else|elif|except|finally)\b)/;
const INNER =
  /\bdef \w+\(.*?(?:\)(?: *->[^:\n]*)?:|$)|\blambda [^:]*|\bfor [\w, ()]+? in\b|\bas \w+|(?:^ +|; *)(?:(?:import|from) .*|[\w, ()]+(?==[^=]))/gm;

export function statements(code: string): Statement[] {
  const lines = code.split("\n");
  const groups: { code: string[]; bare: string[] }[] = [];
  let [depth, before] = [0, ""];
  for (const [index, bare] of withoutText(code).split("\n").entries()) {
    const begins = depth <= 0 && !GOES_ON.test(bare) && !/^@|\\$/.test(before);
    if (begins || groups.length === 0) groups.push({ code: [], bare: [] });
    groups.at(-1)?.code.push(lines[index]);
    groups.at(-1)?.bare.push(bare);
    depth += (bare.match(/[([{]/g)?.length ?? 0) - (bare.match(/[)\]}]/g)?.length ?? 0);
    if (bare.trim()) before = bare;
  }
  return groups.map(({ code, bare }) => ({ code: code.join("\n"), ...names(bare.join("\n")) }));
}

/** The same lines without comments, and of strings only what an f-string computes. */
function withoutText(code: string): string {
  return code.replace(TEXT, (text) => {
    if (text.startsWith("#")) return "";
    const computed = /^f/i.test(text) ? [...text.matchAll(/\{([\w.]+)/g)].map(([, name]) => name) : [];
    return `(${computed.join()}${text.replace(/[^\n]/g, "")})`;
  });
}

function names(bare: string): Omit<Statement, "code"> {
  const namesIn = (text: string, pattern: RegExp): string[] => text.match(pattern)?.join().match(NAME) ?? [];
  const inner = new Set(namesIn(bare, INNER));
  const uses = namesIn(bare.replace(IMPORT, "").replace(/\w+=(?!=)/g, ""), NAME).filter((name) => !inner.has(name));
  const defined = bare.match(/^(?:def|class) (\w+)/m)?.[1];
  if (defined) return { binds: [defined], changes: [], uses };
  const lines = /^(if|try|for|with)\b/.test(bare) ? bare : bare.replace(/\n/g, " ");
  const imported = [...lines.matchAll(IMPORT)].flatMap(([, list]) =>
    list.split(",").flatMap((one) => lastName(one) ?? []),
  );
  const binds = [...imported, ...namesIn(lines, /(?:^|;)[ \t]*[\w, ]+(?=(:[^=\n]+)?=[^=])/gm)];
  return { binds, changes: namesIn(lines, /^[ \t]*\w+(?=[.[]| [-+|]=)/gm), uses };
}

/** What `a.b`, `a as b` or `*` binds. */
function lastName(imported: string): string | undefined {
  return (imported.match(/\bas (\w+)/) ?? imported.match(/(\w+|\*)/))?.[1];
}
