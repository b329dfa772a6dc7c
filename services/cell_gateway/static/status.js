// The state of the system: the light in the header, the notices, the robot's stop and the table of services.

import { ask } from "./api.js";
import { $, action, count, html } from "./dom.js";

const SHOWING = {
  demo: "This is the demo: synthetic speech about drawn toys.",
  simulation: "This is a simulation: a synthetic caregiver, toys and arm.",
};
const stopButton = $("#robot-stop");
let stopped = false;

function light(text, tone, trouble = "") {
  Object.assign($("#health"), { textContent: text, className: `chip state ${tone}` });
  if ($("#trouble").textContent !== trouble) $("#trouble").textContent = trouble;
  $("#trouble").hidden = !trouble;
}

function showRobot(isStopped) {
  stopped = isStopped;
  stopButton.textContent = stopped ? "Let the robot move" : "Stop the robot";
}

const serviceRow = ({ name, state, restarts, lag, lost }) =>
  html(
    "tr",
    {},
    html("td", {}, name),
    html(
      "td",
      {},
      html("span", { class: `chip state ${{ silent: "bad", starting: "" }[state] ?? "good"}` }, state),
      restarts > 0 && ` ${count(restarts, "restart")}`,
    ),
    html("td", { class: "number" }, `${Math.round(1000 * lag)} ms`),
    html("td", { class: "number" }, lost),
  );

function show({ idle, healthy, showing, services, rigs, robot_stopped: robotStopped }) {
  const silent = services.filter(({ state }) => state === "silent").map(({ name }) => name);
  const devices = rigs.flatMap((rig) => rig.devices);
  const faults = devices
    .filter(({ problem }) => problem)
    .map(({ kind, name, problem }) => `The ${kind} (${name}): ${problem}.`);
  if (silent.length)
    light(
      "Trouble",
      "bad",
      `No word from ${silent.join(", ")}: busy or restarting. If this lasts, read the log of cell up.`,
    );
  else if (faults.length) light("Trouble", "bad", faults.join(" "));
  else if (!healthy) light("Starting", "");
  else light(idle ? "Ready" : "Learning", "good");

  $("#showing").hidden = !SHOWING[showing];
  $("#showing-what").textContent = SHOWING[showing] ?? "";
  stopButton.hidden = !robotStopped && !devices.some(({ kind }) => kind === "servos");
  showRobot(robotStopped);
  $("#services").replaceChildren(...services.map(serviceRow));
  $("#problems").replaceChildren(
    ...services
      .filter(({ problem }) => problem)
      .map(({ name, problem }) => html("li", { class: "quiet" }, `${name}: ${problem}`)),
  );
}

/** Resolves to whether the gateway answered. */
export async function refreshStatus() {
  try {
    show(await ask("GET", "/status"));
    return true;
  } catch (error) {
    light("Offline", "bad", error.message);
    return false;
  }
}

stopButton.onclick = action(async () =>
  showRobot((await ask("POST", stopped ? "/robot/resume" : "/robot/stop")).stopped),
);
