// Brings an answer to life: its crop box, the photo's other products, and feedback.
// `root` is our own document, or the shadow root in which a shop's page shows the same answer.

import { boxOf, enableCropping, place } from "./crop.js";

const REMEMBERED = "packlens-regions";

// One of our pages, apart from any document, with addresses that work wherever its parts are put.
export function parsed(html, root) {
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const name of ["href", "src", "action", "formaction"]) {
    for (const element of page.querySelectorAll(`[${name}^="/"]`)) {
      element.setAttribute(name, new URL(element.getAttribute(name), import.meta.url));
    }
  }
  if (root !== document) for (const link of page.querySelectorAll("[data-shop]")) link.href = link.dataset.shop;
  return page;
}

export function enliven(root) {
  const form = root.getElementById("refine");
  if (!form) return;
  if (matchMedia("(min-width: 56rem)").matches) form.querySelector("details").open = true;
  if (!form.elements.carried) return;
  enableCropping(form);
  if (form.dataset.feedback) form.closest(".answer").addEventListener("click", (event) => tell(root, form, event));
  // The first answer stands without them, so a busy or distant server is no error.
  if (form.dataset.regions) markRegions(root, form).catch(() => {});
}

export function announce(root) {
  const heading = root.querySelector(".verdict h1");
  heading.tabIndex = -1;
  heading.focus();
}

function post(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
  return fetch(new URL(path, import.meta.url), { method: "POST", body });
}

// They are dear, so a further crop or page of the same photo reuses them.
async function regionsOf(form) {
  const { photo, refined, regions } = form.dataset;
  try {
    const last = JSON.parse(sessionStorage.getItem(REMEMBERED));
    if (refined && last?.photo === photo) return last.html;
  } catch {} // The browser allows no storage.
  const response = await post(regions, { carried: form.elements.carried.value });
  if (!response.ok) return "";
  const html = await response.text();
  try {
    sessionStorage.setItem(REMEMBERED, JSON.stringify({ photo, html }));
  } catch {}
  return html;
}

async function markRegions(root, form) {
  const page = parsed(await regionsOf(form), root);
  const regions = [...page.querySelectorAll("[data-box]")];
  const isShown = (region) => region.querySelector(".verdict").dataset.shown === root.querySelector(".verdict").dataset.shown;
  if (!regions.length || (regions.length === 1 && isShown(regions[0])) || !form.isConnected) return;
  const marks = regions.map((region) => {
    const mark = document.importNode(region.querySelector(".mark"), true);
    const [left, top, right, bottom] = boxOf(region.dataset.box);
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    place(mark, [x, y, x, y]);
    mark.addEventListener("click", () => {
      for (const other of marks) other.ariaPressed = other === mark;
      for (const part of [".verdict", ".shelf"]) {
        root.querySelector(part).replaceWith(document.importNode(region.querySelector(part), true));
      }
      for (const stale of form.querySelectorAll(".boxes, .read")) stale.remove();
      form.elements.crop.defaultValue = region.dataset.box;
      form.reset();
      announce(root);
    });
    return mark;
  });
  form.classList.add("marked");
  const taken = [];
  for (const mark of marks) {
    // A dot that would cover a surer one is left out. A crop still reaches its product.
    const { x, y, width } = form.querySelector("#stage").appendChild(mark).getBoundingClientRect();
    if (taken.some((other) => Math.hypot(other.x - x, other.y - y) < 0.7 * width)) mark.remove();
    else taken.push({ x, y });
  }
  form.querySelector("#others").textContent = page.querySelector("#others").textContent;
}

async function tell(root, form, event) {
  const button = event.target.closest("[data-tell]");
  if (!button) return;
  const [verdict, status] = [root.querySelector(".verdict"), root.querySelector(".feedback [role=status]")];
  const said = { product: button.dataset.tell, shown: verdict.dataset.shown, verdict: verdict.dataset.verdict };
  if (root.querySelector(".feedback input").checked) {
    said.photo = new File([Uint8Array.from(atob(form.elements.carried.value), (c) => c.charCodeAt(0))], "photo");
    said.crop = form.elements.crop.defaultValue;
  }
  const controls = root.querySelectorAll("[data-tell], .feedback label");
  for (const control of controls) control.hidden = true;
  const sent = await post(form.dataset.feedback, said).then((response) => response.ok, () => false);
  for (const control of controls) control.hidden = sent;
  status.textContent = sent ? status.dataset.thanks : status.dataset.failed;
  status.focus();
}
