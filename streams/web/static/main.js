// Draws the view that the address names, and keeps it current.
//
// A view has a `name` and a `title`; `controls(context)`; `load(context)`, which asks the API;
// `draw(answer, context)`; and `records(answer, context)`, the rows of its CSV.

import { changed, go, state, toView } from "./address.js";
import { asker, get, Refusal, signIn } from "./api.js";
import { download } from "./csv.js";
import { byId, fill, h } from "./dom.js";
import { count, span } from "./format.js";
import { field, pagePicker } from "./inputs.js";
import { card, empty, notice } from "./parts.js";
import { scopeControls, spanOf, timeControls } from "./scope.js";
import { drawStatus, loadStatus, whyNoVisits } from "./status.js";
import * as flow from "./views/flow.js";
import * as funnel from "./views/funnel.js";
import * as leadsTo from "./views/leads-to.js";
import * as patterns from "./views/patterns.js";
import * as routes from "./views/routes.js";
import * as trends from "./views/trends.js";

const VIEWS = new Map(
  Object.entries({ routes, flow, funnel, "leads-to": leadsTo, trends, patterns }),
);
const POLL_MS = 2000;
const REST_PER_WORK = 5; // so that an open tab keeps a worker busy a sixth of the time at most

let turn = 0; // a newer refresh makes older ones drop what they load
let timer;
let settings;
let framed; // what the header and the controls were drawn for
let shown; // the answer on the page: its `key`, `view`, `answer` and `context`

async function refresh() {
  clearTimeout(timer);
  const [own, began] = [++turn, performance.now()];
  try {
    await update(() => own === turn);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (own !== turn) return;
    if (error.status === 401) return askForToken();
    explain(error);
  }
  if (own !== turn) return;
  byId("answer").ariaBusy = false;
  const rest = Math.max(POLL_MS, REST_PER_WORK * (performance.now() - began));
  timer = setTimeout(() => document.hidden || refresh(), rest);
}

async function update(isCurrent) {
  settings ??= await get("settings");
  const [{ sites }, status] = await Promise.all([get("sites"), loadStatus()]);
  if (!isCurrent()) return;
  drawStatus(status);
  if (!sites.length) return showOnly(whyNoVisits(status, settings));

  const names = sites.map(({ site }) => site);
  if (!state().has("site")) history.replaceState(null, "", changed({ site: names[0] }));
  const now = state();
  const site = names.find((name) => name === now.get("site")) ?? names[0];
  const key = `${now} ${site} ${sites[names.indexOf(site)].visits}`;
  const isHeld = !byId("live").checked || document.querySelector(".chart:hover .hovertext");
  if (key === shown?.key || (isHeld && `${now}` === `${shown?.context.state}`))
    return fill(byId("problem"), missing(now, site));

  const window = await asker(site)("history");
  const ask = asker(site, spanOf(now, window));
  const context = { state: now, site, sites: names, window, ask, settings };
  const id = VIEWS.has(now.get("view")) ? now.get("view") : "routes";
  const view = VIEWS.get(id);
  if (!isCurrent()) return;
  drawFrame(id, context);
  const answer = await view.load(context);
  if (!isCurrent()) return;
  shown = { key, id, view, answer, context };
  fill(byId("problem"), missing(now, site));
  drawAnswer();
}

const missing = (now, site) =>
  (now.get("site") ?? site) !== site &&
  notice(`There is no site ${now.get("site")}. This is ${site}.`);

function drawFrame(id, context) {
  const { ask, state, site, sites } = context;
  const key = `${state} ${site} ${sites.toSorted()}`;
  if (key === framed) return;
  framed = key;
  const view = VIEWS.get(id);
  const tab = ([other, { name }]) =>
    h("a", { href: toView(other), "aria-current": other === id && "page" }, name);
  document.title = `${view.name} · ${site} · Wornpath`;
  fill(byId("views"), [...VIEWS].map(tab));
  fill(byId("scope"), scopeControls(context));
  fill(
    byId("search"),
    pagePicker(ask, "find", "Find a page", (page) => go(toView("flow", { page }))),
  );
  fill(byId("title"), view.title);
  fill(byId("controls"), timeControls(state), view.controls?.(context));
  if (id === shown?.id) return;
  if (byId("answer").contains(document.activeElement)) byId("title").focus();
  clearAnswer();
}

function drawAnswer() {
  if (!shown) return;
  const { view, answer, context } = shown;
  const none = () =>
    card(null, empty("No visits in this time", `The window covers ${span(context.window)}.`));
  const first = context.window.slots[0].since;
  const since =
    answer.view !== "all" && answer.since < first && first < answer.until ? first : answer.since;
  fill(byId("about"), `${count(answer.visits, "visit")} · ${span({ since, until: answer.until })}`);
  const notes = answer.notes?.map((text) => notice(text));
  fill(byId("answer"), answer.visits ? [notes, view.draw(answer, context)] : none());
  byId("export").hidden = !answer.visits;
}

function clearAnswer() {
  shown = null;
  for (const id of ["about", "answer"]) fill(byId(id));
  byId("export").hidden = true;
}

/** A page with a message and no view. */
function showOnly(message) {
  clearAnswer();
  framed = null;
  for (const id of ["views", "scope", "search", "title", "controls", "problem"]) fill(byId(id));
  fill(byId("answer"), card(null, message));
}

function explain({ status, message }) {
  if (!status) drawStatus(null);
  if (`${state()}` !== `${shown?.context.state}`) clearAnswer();
  const text = `No answer: ${message}.`;
  if (byId("problem").textContent !== text) fill(byId("problem"), notice(text));
}

function askForToken() {
  const token = h("input", { type: "password", name: "token", required: true });
  async function onsubmit(event) {
    event.preventDefault();
    if (await signIn(token.value)) refresh();
    else fill(byId("problem"), notice("That is not the token."));
  }
  showOnly(
    empty(
      "Sign in",
      h("form.row", { onsubmit }, field("The worker's token", token), h("button", "Sign in")),
    ),
  );
  byId("answer").ariaBusy = false;
  token.focus();
}

byId("status").onclick = () => byId("panel").showModal();
byId("live").onchange = refresh;
byId("export").onclick = async () => {
  const { id, view, answer, context } = shown;
  try {
    download(`${context.site}-${id}.csv`, await view.records(answer, context));
  } catch (error) {
    explain(error);
  }
};
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  byId("search").querySelector("input")?.focus();
});
addEventListener("popstate", () => {
  byId("answer").ariaBusy = true;
  refresh();
});
addEventListener("resize", drawAnswer);
matchMedia("(prefers-color-scheme: dark)").onchange = drawAnswer;
document.onvisibilitychange = () =>
  document.hidden || document.querySelector("[name=token]") || refresh();
refresh();
