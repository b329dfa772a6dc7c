// The Catalogue view: describe pictures aloud, and find them by speech.

import { ask, form, send } from "./api.js";
import { $, action, chooser, count, dropZone, html, isHidden, isPicture, toast } from "./dom.js";
import { recordButton } from "./microphone.js";
import { token } from "./words.js";

const dialog = $("#describe");
const advice = dialog.querySelector("p");
let chosen;

function tile(picture) {
  return html(
    "li",
    {},
    html(
      "button",
      { id: `picture-${picture.id}`, title: picture.name, onclick: () => choose(picture) },
      html("img", { src: picture.url, alt: picture.name, loading: "lazy" }),
      picture.described && html("span", { class: "chip good" }, "described"),
    ),
  );
}

function tell(...content) {
  $("#found").hidden = !content.length;
  $("#found").replaceChildren(...content);
}

export async function showCatalogue() {
  const { pictures } = await ask("GET", "/catalogue");
  tell();
  $("#pictures").replaceChildren(...pictures.map(tile));
  $("#catalogue-empty").hidden = pictures.length > 0;
  $("#search").hidden = !pictures.length;
}

async function add(files) {
  const pictures = files.filter((file) => isPicture(file) && !isHidden(file));
  const problems = pictures.length ? [] : ["There are no pictures among those files."];
  for (const [done, image] of pictures.entries()) {
    tell(`Adding picture ${done + 1} of ${pictures.length}…`);
    await send("POST", "/catalogue", form({ image })).catch((error) => problems.push(error.message));
  }
  await showCatalogue();
  if (problems.length) toast(problems[0] + (problems.length > 1 ? ` (and ${problems.length - 1} more)` : ""));
}

function choose(picture) {
  chosen = picture;
  dialog.querySelector("h2").textContent = picture.name;
  dialog.querySelector("img").src = picture.url;
  advice.textContent = "Say what it is in three or four short sentences, with a pause after each.";
  dialog.showModal();
}

dialog.onclose = recordButton($("#describe-record"), async (audio) => {
  const { id } = chosen;
  advice.textContent = "Learning…";
  const { utterances, skipped } = await ask(
    "POST",
    `/catalogue/${id}/describe`,
    form({ audio, speaker: $("#speaker").value.trim() }),
  ).finally(() => (advice.textContent = ""));
  if (utterances) {
    advice.textContent = `${count(utterances, "utterance")} stored. Say more, or go on to another picture.`;
    const tile = $(`#picture-${id}`);
    if (tile && !tile.querySelector(".chip")) tile.append(html("span", { class: "chip good" }, "described"));
  } else {
    advice.textContent = skipped.length
      ? `Nothing was stored. Skipped: ${skipped.join("; ")}.`
      : "No speech was heard. Come closer to the microphone and try again.";
  }
});

$("#describe-remove").onclick = action(async () => {
  await send("DELETE", `/catalogue/${chosen.id}`);
  dialog.close();
  await showCatalogue();
});

export const cancelSearch = recordButton($("#search"), async (audio) => {
  tell("Searching…");
  const { words, matches } = await ask("POST", "/catalogue/search", form({ audio })).finally(() => tell());
  if (!words.length) {
    await showCatalogue();
    return tell("It heard no word that it knows. Describe a few pictures of each kind first, or say it again.");
  }
  $("#pictures").replaceChildren(...matches.map((match) => tile(match.picture)));
  tell(
    `${count(matches.length, "picture")} for`,
    ...[...new Set(words.map((word) => word.entry))].map((id) => token(id)),
    html("button", { style: "margin-left: auto", onclick: action(showCatalogue) }, "Show all"),
  );
});

dropZone($("#view-catalogue"), add);
chooser($("#add-pictures"), $("#picture-files"), add);
chooser($("#add-folder"), $("#picture-folder"), add);
