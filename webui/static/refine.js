// The crop box on a result's photo, by mouse, finger or keyboard.

const SMALLEST = 0.04; // Of the photo's side. Anything less was a click.
const STEP = 0.04;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const form = document.getElementById("refine");
const stage = document.getElementById("stage");
const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));

if (matchMedia("(min-width: 56rem)").matches) form.querySelector("details").open = true;
if (stage) enableCropping(form.elements.crop, document.getElementById("crop-box"));

function enableCropping(field, outline) {
  const searched = field.value ? field.value.split(",").map(Number) : null;
  let box = null;
  let corner = null;

  function show(next) {
    box = next;
    outline.hidden = !box;
    if (box) outline.style.inset = [box[1], 1 - box[2], 1 - box[3], box[0]].map((v) => `${100 * v}%`).join(" ");
  }

  function search(chosen) {
    field.value = chosen ? chosen.map((value) => value.toFixed(3)).join(",") : "";
    form.requestSubmit();
  }

  function place(event) {
    const { left, top, width, height } = stage.getBoundingClientRect();
    return [clamp((event.clientX - left) / width), clamp((event.clientY - top) / height)];
  }

  function setCropping(on) {
    form.classList.toggle("cropping", on);
    document.getElementById("crop-help").hidden = !on;
    show(on ? (box ?? [0.2, 0.1, 0.8, 0.9]) : searched);
  }

  stage.addEventListener("pointerdown", (event) => {
    // A finger scrolls the page until its owner has asked to crop.
    if (event.button || (event.pointerType === "touch" && !form.classList.contains("cropping"))) return;
    corner = place(event);
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", (event) => {
    if (!corner) return;
    const [x, y] = place(event);
    show([Math.min(corner[0], x), Math.min(corner[1], y), Math.max(corner[0], x), Math.max(corner[1], y)]);
  });
  stage.addEventListener("pointerup", (event) => {
    if (!corner) return;
    const dragged = place(event).every((value, axis) => Math.abs(value - corner[axis]) >= SMALLEST);
    corner = null;
    if (dragged) search(box);
    else show(searched);
  });
  stage.addEventListener("pointercancel", () => {
    corner = null;
    show(searched);
  });

  stage.addEventListener("keydown", (event) => {
    if (event.key === "Escape") setCropping(false);
    if (!box) return;
    if (event.key === "Enter") search(box);
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const next = [...box];
    ARROWS[event.key].forEach((direction, axis) => {
      const [low, high] = [box[axis], box[axis + 2]];
      const move = clamp(direction * STEP, event.shiftKey ? low - high + SMALLEST : -low, 1 - high);
      next[axis] = event.shiftKey ? low : low + move;
      next[axis + 2] = high + move;
    });
    show(next);
  });

  document.getElementById("crop-start").addEventListener("click", () => {
    setCropping(!form.classList.contains("cropping"));
    stage.tabIndex = 0;
    stage.role = "application";
    stage.ariaLabel = "Crop box";
    stage.setAttribute("aria-describedby", "crop-help");
    stage.focus();
  });
  document.getElementById("crop-clear")?.addEventListener("click", () => search(null));
  show(searched);
}
