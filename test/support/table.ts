import { chance } from "../../src/random.ts";

/** CSV text in which `churn` follows from `age` and `plan`, with noise. */
export function churnTable(rows, { from = 0, labelled = true } = {}) {
  const lines = Array.from({ length: rows }, (_, index) => {
    const row = from + index;
    const [age, bill] = [18 + 60 * chance("age", row), 100 * chance("bill", row)];
    const plan = ["bronze", "silver", "golden"][Math.floor(3 * chance("plan", row))];
    const churn = (age - 48) / 30 + (plan === "bronze" ? 0.5 : -0.25) + chance("noise", row) > 0.5 ? "left" : "stayed";
    return [
      `C${String(row).padStart(6, "0")}`,
      age.toFixed(1),
      bill.toFixed(2),
      plan,
      ...(labelled ? [churn] : []),
    ].join();
  });
  return `id,age,bill,plan${labelled ? ",churn" : ""}\n${lines.join("\n")}\n`;
}
