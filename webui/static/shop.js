// Our own pages. They search as soon as a photo is taken, chosen, dropped or pasted.

import { enliven } from "./answer.js";
import { pick, shrunk } from "./photo.js";

const form = document.getElementById("upload");
const busy = document.getElementById("busy");

async function search(file) {
  if (!file) return;
  busy.textContent = busy.dataset.reading;
  const chosen = new DataTransfer();
  chosen.items.add(await shrunk(file));
  form.elements.photo.files = chosen.files;
  form.submit();
}

function onFileDrag(type, handle) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.getElementById("dropping").hidden = type !== "dragover";
    handle?.(event);
  });
}

if (form) {
  form.addEventListener("change", (event) => search(event.target.files[0]));
  for (const button of document.querySelectorAll("[data-pick]")) {
    button.addEventListener("click", (event) => {
      event.preventDefault();
      pick(document.getElementById(button.dataset.pick));
    });
  }
  addEventListener("paste", (event) => search(event.clipboardData.files[0]));
  onFileDrag("dragover");
  onFileDrag("dragleave");
  onFileDrag("drop", (event) => search(event.dataTransfer.files[0]));
}

addEventListener("submit", () => (busy.textContent = busy.dataset.searching));
// The Back button brings a page back as it was left: filled in for the search that followed it.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  busy.textContent = "";
  for (const each of document.forms) each.reset();
});
enliven(document);
