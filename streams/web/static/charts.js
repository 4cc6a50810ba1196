// Plotly, loaded when the first chart needs it, in the page's own colours.

import { h } from "./dom.js";
import { inOrder, localTime } from "./format.js";

const holders = new Map();
let loading;

function plotly() {
  loading ??= new Promise((onload, onerror) =>
    document.head.append(h("script", { src: "static/plotly.js", onload, onerror })),
  );
  return loading.then(() => window.Plotly);
}

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Plotly reads some HTML in its labels. */
export const literal = (text) =>
  inOrder(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const axis = (options) => ({
  fixedrange: true,
  automargin: true,
  zeroline: false,
  gridcolor: colour("line"),
  ticklabelstandoff: 6,
  ...options,
});

/** An element that will hold the chart. It is the same one for each `name`, so updates are smooth. */
export function chart(name, label, traces, layout, listeners = {}) {
  if (!holders.has(name)) holders.set(name, h(`.chart.${name}`, { role: "img" }));
  const holder = holders.get(name);
  holder.setAttribute("aria-label", label);
  holder.style.height = `${layout.height}px`;
  const family = getComputedStyle(document.body).fontFamily;
  const look = {
    font: { family, size: 12, color: colour("muted") },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    margin: { t: 8, r: 8, b: 8, l: 8 },
    showlegend: false,
    hoverlabel: {
      bgcolor: colour("text"),
      bordercolor: colour("text"),
      font: { family, color: colour("card") },
    },
  };
  plotly().then(async (Plotly) => {
    if (!holder.isConnected) return;
    const size = { width: holder.clientWidth };
    await Plotly.react(holder, traces, { ...look, ...size, ...layout }, { displayModeBar: false });
    for (const [event, listener] of Object.entries(listeners)) {
      holder.removeAllListeners(event);
      holder.on(event, listener);
    }
  });
  return holder;
}

export const middles = (slots) =>
  slots.map((slot) => localTime((Date.parse(slot.since) + Date.parse(slot.until)) / 2));
