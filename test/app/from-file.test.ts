import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileOrigin, readUserCode, whyNotRunnable } from "../../src/app/from/file.ts";
import { maskCredentials } from "../../src/app/from/mask.ts";
import { scratch } from "../support/basics.ts";

const MODULE = "def fit(X, y):\n    return y.mean()\n\ndef predict(model, X):\n    return [model] * len(X)\n";

function read(name, content) {
  const file = join(scratch(), name);
  writeFileSync(file, content);
  return readUserCode(file, (text) => text.replaceAll("from-dotenv", "[secret]"));
}

test.each([
  'password = "§"',
  "DB_PASSWORD: str = '§'",
  'connect(host="db", passwd="§")',
  '{"client_secret": "§"}',
  'os.environ["KAGGLE_KEY"] = "§"',
  'os.getenv("API_KEY", "§")',
  'wandb.login(key="§")',
  'login("§")',
  'requests.get(url, auth=("me", "§"))',
  'create_engine("postgresql://me:§@db/sales")',
  'pyodbc.connect("UID=me;PWD=§;DATABASE=sales")',
  'pd.read_csv("https://files.example/t.csv?sv=1&sig=§")',
  'headers = {"X": "Bearer §"}',
  "%env MY_TOKEN=§",
  "!hub login --token §",
  "# the password is §",
  'KEY = """-----BEGIN PRIVATE KEY-----§-----END PRIVATE KEY-----"""',
])("masks %s", (line) => {
  expect(maskCredentials(line.replace("§", "q7Zr2mXw9LbT4vKc1"))).toBe(line.replace("§", "[secret]"));
});

test("masks a token by its look, and leaves ordinary code as it is", () => {
  expect(maskCredentials(`Client("hf_${"aB3".repeat(11)}")`)).toBe('Client("[secret]")');
  const plain = [
    'key = "customer_id"',
    String.raw`TfidfVectorizer(token_pattern=r"\w+")`,
    'tokenizer = load("bert-base-uncased", pad_token="[PAD]")',
    'sorted(names, key=len), {"Pclass": "class", "PassengerId": "id"}',
    'password = os.environ["PASSWORD"]',
    'url = f"postgresql://me:{password}@db"',
    'X[["has_password", "secret_santa"]]',
    'roles = {"password_length": "number", "secretary": "category"}',
    "hf_hub_download_with_many_retries(name)",
  ].join("\n");
  expect(maskCredentials(plain)).toBe(plain);
});

test("a notebook gives its code alone, and its magics do not run", () => {
  const cells = [
    { cell_type: "markdown", source: ["Alice left"] },
    {
      cell_type: "code",
      source: ["%pip install lightgbm\n", "word = 'from-dotenv'"],
      outputs: [{ text: "Bob stayed" }],
    },
    { cell_type: "code", source: MODULE },
  ];
  const code = read("mine.ipynb", JSON.stringify({ cells }));
  expect(code.masked).toBe(1);
  expect(fileOrigin(code, "verified", { hasChat: false, seconds: 60 }).modules).toMatchObject([
    { source: "given", script: `pass\nword = '[secret]'\n\n${MODULE}`, install: ["lightgbm"] },
  ]);
});

test.each([
  [MODULE, "verified", undefined],
  [`${MODULE}if __name__ == "__main__":\n    fit(pd.read_csv("t.csv"), y)`, "verified", undefined],
  [`${MODULE}table = pd.read_csv("t.csv")`, "verified", "it reads data or trains as it is imported"],
  [MODULE.replace("X, y", "model, loader"), "verified", "it does not define fit(X, y)"],
  ['print(f"F1_SCORE: {score}")', "script", undefined],
  [MODULE, "script", "it prints no score line"],
])("whether code can run as it is: %#", (code, mode, why) => expect(whyNotRunnable(code, mode)).toBe(why));

test.each([
  ["a.ipynb", "{", "not a notebook"],
  ["a.py", " \n", "holds no code"],
  ["a.py", Buffer.from("x = 1", "utf16le"), "not text in UTF-8"],
  ["a.py", "x = 1\n".repeat(10_001), "the limit is 60,000 characters"],
])("refuses a bad file: %#", (name, content, message) => expect(() => read(name, content)).toThrow(message));
