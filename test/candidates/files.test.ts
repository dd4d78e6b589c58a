import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PYTHON, ROOT, scratch } from "../support/basics.ts";

const SCRIPT = `import dataclasses, json, numpy as np, pandas as pd, soundfile, textures
from PIL import Image
from nightfit_lib.sounds import BANDS, describe_sound
from nightfit_lib.summaries import BUCKETS, read_as_numbers

def loudest_band(hertz, rate):
    soundfile.write("tone.wav", 0.3 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate), rate)
    return int(describe_sound("tone.wav")[:BANDS].argmax())

context = dataclasses.make_dataclass("Context", ["cache", "threads", "roles"])(".", 1, {"size": "number", "path": "file"})
stripes = np.tile(np.uint8([[40], [40], [200], [200]]), (8, 32))
for name, pixels in {"across": stripes, "down": stripes.T, "plain": np.sort(stripes, axis=0)}.items():
    Image.fromarray(pixels).save(name + ".png")
images = pd.DataFrame({"path": ["across.png", "down.png", "plain.png"]})
def distances(upright):
    vectors = textures.embed(images, context, {"size": 32, "upright": upright})
    return np.linalg.norm(vectors[1:] - vectors[0], axis=1).tolist()

open("a.xyz", "w").write("atom 1 -2.5\\natom 3 1e1\\n")
np.save("b.npy", np.array([[1.0, 5], [2, 5], [6, 5]]))
script = {"predict": lambda model, X: X}
read_as_numbers(script)
X = script["predict"](None, pd.DataFrame({"size": [7, 8, 9], "path": ["a.xyz", "b.npy", None]}), context=context)
summaries = X[["size", *(f"path #{k}" for k in (1, 2, 3 + BUCKETS, 11 + BUCKETS))]].fillna(-1)

print(json.dumps({
    "bands": [[loudest_band(hertz, rate) for rate in (8000, 44100)] for hertz in (500, 2000)],
    "silence": bool(np.isfinite(describe_sound("a.xyz")).all()),
    "turned": distances(False), "upright": distances(True), "summaries": summaries.to_numpy().tolist(),
}))`;

test("a tone has its band at any rate, a texture survives a turn, and other files are summed up", () => {
  const env = { ...process.env, PYTHONPATH: join(ROOT, "src/python/candidates") };
  const printed = execFileSync(PYTHON, ["-B", "-c", SCRIPT], { cwd: scratch(), env, encoding: "utf8" });
  const { bands, silence, turned, upright, summaries } = JSON.parse(printed.trim().split("\n").at(-1));
  // On Slaney's scale these are 7.5 and 25.1 of 55.3 mels, which 73 steps divide.
  expect(bands).toEqual([
    [9, 9],
    [32, 32],
  ]);
  expect(silence).toBe(true);
  expect(printed).toContain("Notice: Some files could not be decoded as sound");
  expect(turned[0]).toBeLessThan(0.01 * turned[1]);
  expect(upright[0]).toBeGreaterThan(0.5 * upright[1]);
  expect(summaries).toEqual([
    [7, 2, 3, 2, 3.75],
    [8, 3, 2, 3, 5],
    [9, -1, -1, -1, -1],
  ]);
});
