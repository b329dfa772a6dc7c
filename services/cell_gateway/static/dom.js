// Building the page. Strings only ever become text nodes, so nothing that a user typed can become markup.

export const $ = (selector) => document.querySelector(selector);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (name === "style") node.style.cssText = value;
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

let toastTimer;

export function toast(text) {
  const node = $("#toast");
  node.togglePopover(false); // showing it anew puts it above an open dialog
  node.textContent = text;
  node.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.togglePopover(false), 7000);
}

/** An event handler that shows its errors, and ignores a second press while the first is at work. */
export function action(work) {
  return async (event) => {
    event.preventDefault();
    const control = event.submitter ?? event.currentTarget;
    if (control.ariaDisabled) return;
    control.ariaDisabled = "true"; // `disabled` would throw the keyboard's focus away
    try {
      await work(event);
    } catch (error) {
      toast(error.message);
    } finally {
      control.ariaDisabled = null;
    }
  };
}

/** Let a button open a hidden file input. */
export function chooser(button, input, take) {
  button.onclick = () => input.click();
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) take(files).catch((error) => toast(error.message));
  };
}

async function filesUnder(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;) {
    for (const child of batch) files.push(...(await filesUnder(child)));
  }
  return files;
}

/** Take the files and folders that are dropped anywhere on the page while `view` is showing. */
export function dropZone(view, take) {
  addEventListener("dragover", (event) => {
    event.preventDefault();
    view.classList.add("dragging");
  });
  addEventListener("dragleave", () => view.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    view.classList.remove("dragging");
    if (view.hidden) return;
    const reading = [...event.dataTransfer.items]
      .filter((item) => item.kind === "file")
      .map((item) => (item.webkitGetAsEntry() ? filesUnder(item.webkitGetAsEntry()) : [item.getAsFile()]));
    Promise.all(reading)
      .then((files) => take(files.flat()))
      .catch((error) => toast(error.message));
  });
}

export const isHidden = (file) => file.name.startsWith(".") || /^(thumbs\.db|desktop\.ini)$/i.test(file.name);

export const isPicture = (file) => file.type.startsWith("image/") || /\.(hei[cf]|ppm|pgm)$/i.test(file.name);
