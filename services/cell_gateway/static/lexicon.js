// The Lexicon view: a card for each word.

import { $, count, html, percent } from "./dom.js";
import { lexicon, onLexicon, picturePath, playEntry, titleOf } from "./words.js";

const MOST_CANDIDATES = 40;
const cards = new Map();

function newCard(id) {
  return html(
    "li",
    { class: "card" },
    html("img", { alt: "", loading: "lazy" }),
    html("p", { class: "row" }),
    html(
      "div",
      { class: "body" },
      html("a", { class: "word", href: `#lexicon/${encodeURIComponent(id)}` }),
      html("button", { class: "play primary", onclick: playEntry(id) }),
      html("p", { class: "symbols" }),
      html("p", { class: "support" }),
      html("p", { class: "confidence" }),
    ),
  );
}

export function chips(entry) {
  const standing = entry.verdict ?? (entry.accepted ? null : "candidate");
  const tone = { confirmed: "good", rejected: "bad" }[standing] ?? "";
  return [
    entry.channel && html("span", { class: "chip good" }, entry.channel),
    standing && html("span", { class: `chip ${tone}` }, standing),
  ].filter(Boolean);
}

export const support = (entry) => `heard ${entry.heard}×${entry.visual ? ` · ${count(entry.objects, "object")}` : ""}`;

function updateCard(card, entry) {
  const part = (selector) => card.querySelector(selector);
  card.classList.toggle("candidate", !entry.accepted);
  card.classList.toggle("unseen", !entry.visual);
  part("img").hidden = !entry.visual;
  if (entry.visual && part("img").getAttribute("src") !== picturePath(entry)) part("img").src = picturePath(entry);
  part(".word").textContent = titleOf(entry);
  part(".play").ariaLabel = `Play ${titleOf(entry)}`;
  part(".symbols").textContent = entry.phonemes.join(" ");
  part(".row").replaceChildren(...chips(entry));
  part(".support").textContent = support(entry);
  part(".confidence").replaceChildren(
    ...(entry.confidence === null
      ? [`${entry.mi.toFixed(2)} bits`]
      : [html("i", { style: `--share: ${percent(entry.confidence)}` }), `${percent(entry.confidence)} sure`]),
  );
}

function draw() {
  if (!lexicon) return;
  const accepted = lexicon.entries.filter((entry) => entry.accepted);
  const candidates = lexicon.entries.filter((entry) => !entry.accepted);
  const shown = $("#candidates").checked ? [...accepted, ...candidates.slice(0, MOST_CANDIDATES)] : accepted;
  const ids = new Set(shown.map((entry) => entry.id));
  for (const [id, card] of cards) {
    if (!ids.has(id)) {
      card.remove();
      cards.delete(id);
    }
  }
  // Cards are updated in place: making them anew would lose the keyboard's focus and fetch every picture again.
  const [list, focused] = [$("#cards"), document.activeElement];
  shown.forEach((entry, place) => {
    if (!cards.has(entry.id)) cards.set(entry.id, newCard(entry.id));
    const card = cards.get(entry.id);
    updateCard(card, entry);
    if (list.children[place] !== card) list.insertBefore(card, list.children[place] ?? null);
  });
  if (list.contains(focused)) focused.focus({ preventScroll: true });
  $("#lexicon-empty").hidden = shown.length > 0;
  $("#lexicon-summary").textContent =
    `${count(accepted.length, "word")} found in ${count(lexicon.utterances, "utterance")}, with no transcript` +
    (candidates.length ? ` · ${count(candidates.length, "candidate")} not accepted` : "");
}

onLexicon(draw);
$("#candidates").onchange = draw;
