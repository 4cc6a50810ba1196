import { h } from "./dom.js";

function cell(value) {
  if (typeof value === "number") return value;
  const text = Array.isArray(value) ? value.join(" > ") : String(value ?? "");
  const guard = /^(\s*[=+\-@]|[\t\r])/.test(text) ? "'" : ""; // or a spreadsheet would run it
  return `"${guard}${text.replaceAll('"', '""')}"`;
}

/** Saves records as CSV. The byte-order mark tells Excel that it is UTF-8. */
export function download(name, records) {
  const lines = [Object.keys(records[0] ?? {}), ...records.map((r) => Object.values(r).map(cell))];
  const text = lines.map((line) => `${line.join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
