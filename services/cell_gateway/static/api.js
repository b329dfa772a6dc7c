// The gateway's HTTP API.

import { $ } from "./dom.js";

/** The response, or an error whose message is fit to show. `body` is a form or an object to send as JSON. */
export async function send(method, path, body) {
  const json = body && !(body instanceof FormData);
  let response;
  try {
    response = await fetch(path, {
      method,
      body: json ? JSON.stringify(body) : body,
      headers: json ? { "Content-Type": "application/json" } : {},
    });
  } catch {
    throw new Error("The gateway does not answer. Check that CELL is still running.");
  }
  if (response.ok) return response;
  if (response.status === 401) askForToken();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(detail);
}

export const ask = async (method, path, body) => (await send(method, path, body)).json();

export function form(fields) {
  const data = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) data.append(name, value);
  }
  return data;
}

export const socket = (path, query) =>
  new WebSocket(`${location.origin.replace("http", "ws")}${path}?${new URLSearchParams(query)}`);

export const entryPath = (id) => `/lexicon/${encodeURIComponent(id)}`;

export function bytesOf(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
}

function askForToken() {
  const dialog = $("#sign-in");
  if (dialog.open) return;
  dialog.showModal();
  dialog.querySelector("form").onsubmit = async (event) => {
    event.preventDefault();
    const headers = { Authorization: `Bearer ${event.target.token.value.trim()}` };
    const response = await fetch("/session", { method: "POST", headers }).catch(() => null);
    if (response?.ok) location.reload();
    else dialog.querySelector(".error").textContent = "That token was not accepted.";
  };
}
