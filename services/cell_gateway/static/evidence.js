// What an entry rests on, and a person's say in it.

import { ask, entryPath, send } from "./api.js";
import { growthChart, surfaceChart } from "./charts.js";
import { $, action, html, percent, toast } from "./dom.js";
import { chips, support } from "./lexicon.js";
import { play } from "./player.js";
import { titleOf } from "./words.js";

const dialog = $("#evidence");

function header(entry) {
  const sure = entry.confidence === null ? "" : ` · ${percent(entry.confidence)} sure`;
  return html(
    "div",
    { class: "heading" },
    html(
      "div",
      {},
      html("h2", {}, titleOf(entry)),
      html(
        "p",
        { class: "row quiet" },
        html("span", { class: "symbols" }, entry.phonemes.join(" ")),
        chips(entry),
        `${support(entry)} · ${entry.mi.toFixed(2)} bits${sure}`,
      ),
    ),
    html("button", { onclick: () => dialog.close() }, "Close"),
  );
}

function feedback(entry) {
  const path = entryPath(entry.id);
  const tell = (method, verb, body) =>
    action(async () => {
      const changed = await ask(method, `${path}/${verb}`, body?.());
      dialog.querySelector(".heading").replaceWith(header(changed));
    });
  const forget = action(async () => {
    if (!confirm(`Forget ${titleOf(entry)}? This cannot be undone.`)) return;
    await send("DELETE", path);
    dialog.close();
  });
  const label = html("input", { value: entry.label, maxlength: 100, "aria-label": "Label", placeholder: "Spell it" });
  return html(
    "div",
    { class: "row" },
    html("button", { onclick: tell("POST", "confirm") }, "Confirm"),
    html("button", { onclick: tell("POST", "reject") }, "Reject"),
    html(
      "form",
      { class: "row", onsubmit: tell("PUT", "label", () => ({ label: label.value })) },
      label,
      html("button", {}, "Label"),
    ),
    html("button", { class: "danger", style: "margin-left: auto", onclick: forget }, "Forget"),
  );
}

const part = (title, content, caption) =>
  html("section", {}, html("h3", {}, title), content, html("p", { class: "caption" }, caption));

function example({ source, start, distance, sound }) {
  const title = `${source} at ${start.toFixed(2)} s, distance ${distance.toFixed(2)}`;
  const onclick = action((event) => play(sound, event.currentTarget));
  const name = html("span", {}, source.split("/").at(-1));
  return html("li", {}, html("button", { class: "play", title, onclick }, name, `${start.toFixed(1)} s`));
}

const member = ({ source, picture }) => html("li", {}, html("img", { src: picture, alt: source, title: source }));

export async function showEvidence(id) {
  if (!id) return dialog.close();
  try {
    const { entry, examples, members, surface, history } = await ask("GET", `${entryPath(id)}/evidence`);
    dialog.replaceChildren(
      header(entry),
      feedback(entry),
      html(
        "div",
        { class: "evidence" },
        part(
          "Where it was heard",
          html("ul", { class: "examples" }, examples.map(example)),
          "The first is the prototype.",
        ),
        members.length > 0 &&
          part("What it names", html("ul", { class: "members" }, members.map(member)), "The objects in its category."),
        surface?.mi.flat().length > 0 &&
          part(
            "Mutual information",
            surfaceChart(surface, entry),
            "Stronger colour is more. The dot marks the radii chosen.",
          ),
        history.length > 0 && part("How it grew", growthChart(history), "A filled dot means that it was accepted."),
      ),
    );
    if (!dialog.open) dialog.showModal();
  } catch (error) {
    toast(error.message);
    location.hash = "lexicon";
  }
}

dialog.onclose = () => {
  if (location.hash.startsWith("#lexicon/")) location.hash = "lexicon";
};
