const numbered = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");

/** 20 kB of what editors like to change: blank lines, indents, tabs, Markdown and markup. */
export const LONG_PROMPT = `${numbered(
  108,
  (n) =>
    `## Part ${n}\n\n- a *x* and __init__ in \`code\`, 年齢 <b>&amp;</b> {{x}} $a$ a\\_b\n\n\`\`\`python\nif part == ${n}:\n    total  = [1,  2]\n\tprint("tab")\n\`\`\`\n1. "quoted" -- it's https://example.org/a_b ...\n`,
)}\nThe end.`;

export const LONG_CODE = `${numbered(
  150,
  (n) => `def f${n}(x):\n\treturn "年齢\t${n} 🙂 <b>&amp; $x$"\n\nvalue_${n} = f${n}(1) * 2  # __note__`,
)}\n# end`;
export const LONG_REPLY = `A long one.\n\n\`\`\`python\n${LONG_CODE}\n\`\`\``;

/** Keeps a conversation with a chat as the loop does. */
export function talk(chat) {
  const state = { count: 0, handle: null, history: [], handles: [], message: null };
  const sending = (signal = new AbortController().signal) => ({
    signal,
    onHandle(handle) {
      state.handle = handle;
      state.handles.push(handle);
    },
  });
  const conversation = () => state.handle && { handle: state.handle, history: [...state.history] };
  const note = (answer) => {
    if (answer.kind === "reply") state.history.push({ prompt: state.message.text, reply: answer.text });
    else if (answer.kind === "lost" || answer.sent !== "no") Object.assign(state, { handle: null, history: [] });
    return answer;
  };
  const compose = (body = "Write a script.") => {
    state.message = { text: `nightfit message ${++state.count} (run k3f9x2)\n\n${body}`, conversation: conversation() };
    return state.message;
  };
  return {
    state,
    compose,
    say: (body, signal) => chat.send(compose(body), sending(signal)).then(note),
    /** Sends the last message again, as after `sent: "no"`. */
    again: (other = chat) => other.send({ ...state.message, conversation: conversation() }, sending()).then(note),
    recover: (other = chat) => other.recover({ ...state.message, conversation: conversation() }, sending()).then(note),
  };
}
