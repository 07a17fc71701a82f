// Searches as soon as a photo is taken, chosen, dropped or pasted. A large one is shrunk first.

const LONGEST_SIDE = 2048; // Keeps a label legible when the product is a small part of the photo.
const SMALL_ENOUGH = 600_000; // Bytes.

const form = document.getElementById("upload");
const busy = document.getElementById("busy");

async function shrunk(file) {
  if (file.size <= SMALL_ENOUGH) return file;
  try {
    const bitmap = await createImageBitmap(file, { imageOrientation: "from-image" });
    const scale = Math.min(1, LONGEST_SIDE / Math.max(bitmap.width, bitmap.height));
    const canvas = document.createElement("canvas");
    canvas.width = Math.round(bitmap.width * scale);
    canvas.height = Math.round(bitmap.height * scale);
    const context = canvas.getContext("2d");
    context.fillStyle = "#fff"; // JPEG would turn transparency black.
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.imageSmoothingQuality = "high";
    context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
    const blob = await new Promise((done) => canvas.toBlob(done, "image/jpeg", 0.85));
    return blob && blob.size < file.size ? new File([blob], "photo.jpg", { type: blob.type }) : file;
  } catch {
    return file; // The server reads formats that this browser cannot, such as HEIC.
  }
}

async function search(file) {
  if (!file) return;
  busy.textContent = "Reading the label…";
  const chosen = new DataTransfer();
  chosen.items.add(await shrunk(file));
  form.elements.photo.files = chosen.files;
  form.submit();
}

function onFileDrag(type, handle) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    handle?.(event);
  });
}

if (form) {
  form.addEventListener("change", (event) => search(event.target.files[0]));
  for (const button of document.querySelectorAll("[data-pick]")) {
    button.addEventListener("click", (event) => {
      event.preventDefault();
      document.getElementById(button.dataset.pick).click();
    });
  }
  addEventListener("paste", (event) => search(event.clipboardData.files[0]));
  onFileDrag("dragover");
  onFileDrag("dragleave");
  onFileDrag("drop", (event) => search(event.dataTransfer.files[0]));
}

addEventListener("submit", () => (busy.textContent = "Searching…"));
// The Back button restores the page as it was left.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  busy.textContent = "";
  form?.reset();
});
