// The crop box on a shopper's photo, by mouse, finger or keyboard. A box is left, top, right and bottom in fractions.

const SMALLEST = 0.04; // Of the photo's side. Anything less was a click.
const STEP = 0.04;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));
const between = ([x0, y0], [x1, y1]) => [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
const isLarge = (box) => Math.min(box[2] - box[0], box[3] - box[1]) >= SMALLEST;

export const boxOf = (written) => (written ? written.split(",").map(Number) : null);

export function place(element, box) {
  element.style.inset = [box[1], 1 - box[2], 1 - box[3], box[0]].map((value) => `${100 * value}%`).join(" ");
}

function moved(box, by) {
  return box.map((value, side) => value + clamp(by[side % 2], -box[side % 2], 1 - box[(side % 2) + 2]));
}

function resized([left, top, right, bottom], [x, y]) {
  return [left, top, clamp(right + x, left + SMALLEST), clamp(bottom + y, top + SMALLEST)];
}

// The crop field's default value is the box that the results are for. Resetting the form returns to it.
export function enableCropping(form) {
  const [stage, outline, start] = ["#stage", "#crop-box", "#crop-start"].map((id) => form.querySelector(id));
  const field = form.elements.crop;
  const isCropping = () => form.classList.contains("cropping");
  let box = null;
  let drag = null; // From the pointer's place to the box.

  function show(next) {
    box = next;
    outline.hidden = !box;
    if (box) place(outline, box);
  }

  function setCropping(on) {
    form.classList.toggle("cropping", on);
    start.ariaPressed = on;
    form.querySelector("#crop-clear").hidden = !field.defaultValue;
    show(boxOf(field.defaultValue) ?? (on ? [0.2, 0.1, 0.8, 0.9] : null));
  }

  function search(chosen) {
    field.value = chosen ? chosen.map((value) => value.toFixed(3)).join(",") : "";
    form.requestSubmit();
  }

  function pointer(event) {
    const { left, top, width, height } = stage.getBoundingClientRect();
    return [clamp((event.clientX - left) / width), clamp((event.clientY - top) / height)];
  }

  stage.addEventListener("pointerdown", (event) => {
    // A finger scrolls the page until its owner has asked to crop.
    if (event.button || event.target.closest("button") || (event.pointerType === "touch" && !isCropping())) return;
    const [from, held, fixed] = [pointer(event), box, boxOf(event.target.dataset.opposite)];
    const moves = isCropping() && event.target === outline;
    const corner = fixed ? fixed.map((side) => held[side]) : from;
    drag = (to) => (moves ? moved(held, [to[0] - from[0], to[1] - from[1]]) : between(corner, to));
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", (event) => {
    const next = drag?.(pointer(event));
    if (next && isLarge(next)) show(next);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    stage.addEventListener(type, (event) => {
      const last = drag?.(pointer(event));
      drag = null;
      if (!last || isCropping()) return;
      if (type === "pointerup" && isLarge(last)) search(last);
      else setCropping(false);
    });
  }

  outline.addEventListener("keydown", (event) => {
    const step = ARROWS[event.key]?.map((direction) => direction * STEP);
    if (step) show((event.shiftKey ? resized : moved)(box, step));
    else if (event.key === "Enter") search(box);
    else if (event.key === "Escape") start.focus(), setCropping(false);
    else return;
    event.preventDefault();
  });

  start.addEventListener("click", () => {
    setCropping(!isCropping());
    if (!isCropping()) return;
    outline.focus();
    stage.parentElement.scrollIntoView({ block: "nearest" });
  });
  form.querySelector("#crop-apply").addEventListener("click", () => search(box));
  form.querySelector("#crop-clear").addEventListener("click", () => search(null));
  form.addEventListener("reset", () => setCropping(false));
  setCropping(false);
}
