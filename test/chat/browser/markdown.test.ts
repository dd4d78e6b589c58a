import fc from "fast-check";
import { marked } from "marked";
import { expect, test } from "vitest";
import { copiedMessage, rebuilt } from "../../../src/chat/browser/markdown.ts";

const block = (code, partial = false) => ({ code, language: "python", partial });
const turn = (html, blocks, closed = false) => ({ html, blocks, closed, source: null });

test("a last block stays open unless prose follows it", () => {
  const html = "<p>Run <code>pip install a_b</code></p><pre></pre><p>Done.</p>";
  const start = "Run `pip install a_b`\n\n```python\nx = 1\n";
  expect(rebuilt(turn(html, [block("x = 1\n")]), []).text).toBe(start);
  expect(rebuilt(turn(html, [block("x = 1\n")], true), []).text).toBe(`${start}\`\`\`\n\nDone.`);
});

test("a block's copy is not taken for the message, even with a fence in it", () => {
  const code = "note = '''\n```\n'''";
  const message = `\`\`\`\`python\n${code}\n\`\`\`\``;
  expect(copiedMessage(turn("<pre></pre>", [block(code)]), [code])).toBeNull();
  expect(copiedMessage(turn("<pre></pre>", [block(code)]), [message, code])).toBe(message);
});

test("a copy is known by a block that shows only its first and last lines", () => {
  const message = "```python\nfirst = 1\nmiddle = 2\nlast = 3\n```";
  expect(copiedMessage(turn("<pre></pre>", [block("first = 1\n\nlast = 3", true)]), [message])).toBe(message);
});

test("another message's copy is not taken", () => {
  expect(copiedMessage(turn("<pre></pre>", [block("new = 2")]), ["```\nold = 1\n```"])).toBeNull();
  expect(copiedMessage(turn("<p>Shall I go on?</p>", []), ["http://127.0.0.1/share/1"])).toBeNull();
});

test("any code comes back whole from a rebuilt reply", () => {
  const code = fc
    .array(fc.constantFrom("```", "````", "\t", " ", "\n", "x", "年", "<pre></pre>", "~~~"))
    .map((it) => `a${it.join("")}z`);
  const survives = (codes) => {
    const html = `<ul><li>Steps${"<pre></pre>".repeat(codes.length)}</li></ul><p>Done.</p>`;
    const { text } = rebuilt(
      turn(
        html,
        codes.map((it) => block(it)),
        true,
      ),
      [],
    );
    expect(marked.lexer(text).flatMap((token) => (token.type === "code" ? token.text : []))).toEqual(codes);
  };
  fc.assert(fc.property(fc.array(code, { maxLength: 3 }), survives), { seed: 1 });
});
