import { expect, test } from "vitest";
import { withForecasters } from "../../src/candidates/forecasts.ts";

test.each([
  [[7, 365], 700, [7, 365]],
  [[7, 365], 400, [7]],
  [[], 20, []],
  [[52], 52, undefined],
])(
  "with seasons of %j and %i steps to train on, the trees get only those that a window can try",
  (seasons, trained, given) => {
    const forecast = { steps: trained + 60, trained, horizon: 30, series: [], seasons };
    const candidates = withForecasters({ rows: 1000, classes: 0, roles: ["date"], forecast }, []);
    expect(candidates.find(({ family }) => family === "lag_trees")?.params.seasons).toEqual(given);
  },
);
