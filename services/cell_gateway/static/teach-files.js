// Teaching, testing and forgetting with files.

import { ask, form, send } from "./api.js";
import { $, action, chooser, count, dropZone, html, isHidden, isPicture, percent, toast } from "./dom.js";
import { token } from "./words.js";

const isVideo = (file) => file.type.startsWith("video/") || /\.(mkv|mov|avi|mts)$/i.test(file.name);
const isSound = (file) => file.type.startsWith("audio/") || /\.(opus|flac|m4a|aiff?|caf|amr)$/i.test(file.name);
const waiting = $("#teach-waiting");
let held = [];

async function teach(audio, images) {
  const line = html("li", {}, `${audio.name}: learning…`);
  $("#teach-log").prepend(line);
  try {
    const taught = await ask("POST", "/teach", form({ audio, images, speaker: $("#speaker").value.trim() }));
    const outcome = taught.known ? "it has this one already" : `${count(taught.utterances, "utterance")} stored`;
    line.textContent = [`${audio.name}: ${outcome}`, ...taught.skipped.map((reason) => `skipped ${reason}`)].join("; ");
  } catch (error) {
    line.textContent = error.message;
    line.className = "error";
  }
}

function hold(files, advice) {
  held = files;
  waiting.hidden = !files.length;
  waiting.firstChild.textContent = `${count(files.length, "file")} waiting. ${advice}`;
}

/** Sound and pictures may come in separate drops: whichever is first waits for the other. */
async function take(dropped) {
  const files = [...held, ...dropped];
  const [pictures, sounds, videos] = [isPicture, isSound, isVideo].map((test) =>
    files.filter((f) => !isHidden(f) && test(f)),
  );
  const usable = [...pictures, ...sounds, ...videos];
  const unusable = files.filter((file) => !isHidden(file) && !usable.includes(file));
  if (unusable.length)
    toast(`Left out, being no sound, picture or video: ${unusable.map((file) => file.name).join(", ")}`);
  if (!videos.length && !sounds.length)
    return hold(pictures, "Now add a recording of someone talking about this object.");
  if (!videos.length && !pictures.length) return hold(sounds, "Now add pictures of the object that is talked about.");
  hold([]);
  if (pictures.length) for (const audio of [...sounds, ...videos]) await teach(audio, pictures);
  else if (!sounds.length) for (const video of videos) await teach(video, []);
  else if (sounds.length === 1 && videos.length === 1) await teach(sounds[0], videos);
  else toast("It is not clear which recording goes with which video. Drop one pair at a time.");
}

const answer = (tokens, otherwise) => $("#test-result").replaceChildren(...(tokens.length ? tokens : [otherwise]));

dropZone($("#view-teach"), take);
chooser($("#teach-choose"), $("#teach-files"), take);
waiting.lastChild.onclick = () => hold([]);

chooser($("#hear-choose"), $("#hear-file"), async ([audio]) => {
  const { words } = await ask("POST", "/hear", form({ audio }));
  answer(
    words.map((word) => token(word.entry, `at ${word.start.toFixed(1)} s`)),
    "No word that it knows is in that recording.",
  );
});

chooser($("#name-choose"), $("#name-files"), async (images) => {
  const { names } = await ask("POST", "/name", form({ images }));
  answer(
    names.map((name) => token(name.entry, percent(name.score))),
    "It has no word for that yet.",
  );
});

$("#forget").onsubmit = action(async ({ target }) => {
  const { kind, name } = Object.fromEntries(new FormData(target));
  if (!confirm(`Erase the sound of “${name}” from the memory? This cannot be undone.`)) return;
  await send("DELETE", `/${kind}?${new URLSearchParams({ name })}`);
  target.reset();
  toast(`“${name}” is forgotten.`);
});
