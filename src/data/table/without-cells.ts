const FRAME = /^\s*File "[^"]*", line \d+(, in [\w.<>]+)?$/;
const EXCEPTION = /^((?:[A-Za-z_]\w*\.)*\w*(?:Error|Exception|Warning|Interrupt|Exit|Iteration|Pruned))(?::\s?(.*))?$/;
const CHAINED = /^(During handling of the above exception|The above exception was the direct cause)/;

/** Messages that speak of code alone. Of any other, only the words in WORDS are kept. */
const ABOUT_CODE = [
  /^No module named '[\w.]+'$/,
  /^cannot import name '\w+' from '[\w.]+'/,
  /^name '\w+' is not defined/,
  /^(module '[\w.]+'|'[\w.]+' object) has no attribute '\w+'/,
  /^[\w.<>]+\(\) got (an unexpected keyword argument|multiple values for (keyword )?argument) '\w+'/,
  /^[\w.<>]+\(\) missing \d+ required [a-z-]+ arguments?: '\w+'/,
  /^'[\w.]+' object is not (callable|iterable|subscriptable)/,
];

/** The stock words of library errors. Words that often fill cells, such as yes, no, none and unknown, are absent. */
const WORDS = new Set(
  `all allocate allowed an and are argument arguments array arrays assign at attribute axis be between bool boolean bounds
  broadcast but by callable can cannot cast categorical categories category class classes column columns contain contains
  convert could cuda data dataframe defined device dimension dimensions directory division do does dtype dtypes during empty
  encoded error expected expecting failed feature features file fit fitted float float32 float64 for found from given got has
  have in inconsistent indent index indices infinity input instances instead int int32 int64 integer interpret invalid is
  iterable json key keys keyword label labels least length literal match memory mismatch module must name names nan non not
  number numbers numeric object of on only operand operands or out pandas parameter parse perform range required requires
  same sample samples seen series shape shapes should size sparse special str string strings such support supported syntax
  tensor tensors than the time to together too transform type types unable unexpected unseen unsupported value values was were with zero`.split(
    /\s+/,
  ),
);

/**
 * A script's output with no cell values, for `--share schema`. A search for the values would miss every one that was
 * rounded, cut or changed, so this keeps only what is known to be safe: a traceback's frames, their lines of code,
 * the exception's type, and the stock words of its message.
 */
export function withoutCells(text: string): string {
  const kept: string[] = [];
  let state: "outside" | "traceback" | "frame" = "outside";
  for (const line of text.trimEnd().split(/\r?\n/)) {
    const exception: RegExpExecArray | null = state === "outside" ? null : EXCEPTION.exec(line);
    if (line === "Traceback (most recent call last):") {
      kept.push(line);
      state = "traceback";
    } else if (FRAME.test(line)) {
      kept.push(line);
      state = "frame";
    } else if (state === "frame" && line.startsWith("    ")) {
      kept.push(line);
      state = "traceback";
    } else if (state !== "outside" && line.startsWith("  ")) {
      if (/^[ ~^]+$/.test(line)) kept.push(line);
    } else if (exception) {
      kept.push(exception[2] ? `${exception[1]}: ${masked(exception[2])}` : exception[1]);
      state = "outside";
    } else {
      state = "outside";
      const shown = CHAINED.exec(line)?.[0] ?? "[output withheld]";
      if (line.trim() !== "" && kept.at(-1) !== shown) kept.push(shown);
    }
  }
  return kept.join("\n");
}

function masked(message: string): string {
  for (const pattern of ABOUT_CODE) {
    const match = pattern.exec(message);
    if (match) return match[0];
  }
  // From the first quote or bracket to the last, since a value may hold either.
  const unquoted = message.slice(0, 1000).replace(/(?<!\w)['"[{].*['"\]}]|(?<!\w)['"[{].*/, "…");
  const words = unquoted.split(/\s+/).map((word) => (WORDS.has(word.toLowerCase().replace(/[:,.]$/, "")) ? word : "…"));
  return words.filter((word, i) => word !== "…" || words[i - 1] !== "…").join(" ");
}
