import { query } from "./address.js";

export class Refusal extends Error {
  constructor(status, detail) {
    const mistakes = Array.isArray(detail) && detail.map((d) => `${d.loc.at(-1)}: ${d.msg}`);
    super(mistakes ? mistakes.join("; ") : (detail ?? `the worker answered ${status}`));
    this.status = status;
  }
}

export async function get(path, values = {}) {
  const response = await fetch(`api/${path}${query(values)}`).catch(() => {
    throw new Refusal(0, "the worker does not answer; trying again");
  });
  if (response.ok) return response.json();
  throw new Refusal(response.status, (await response.json().catch(() => ({}))).detail);
}

/** A function that puts questions about one site and span of time. */
export const asker = (site, span) => (question, values) =>
  get(`sites/${encodeURIComponent(site)}/${question}`, { ...span, ...values });

export async function signIn(token) {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch("session", { method: "POST", headers }).catch(() => null);
  return Boolean(response?.ok);
}
