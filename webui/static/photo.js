// Shrinks a large photo before it is sent.

const LONGEST_SIDE = 2048; // Keeps a label legible when the product is a small part of the photo.
const SMALL_ENOUGH = 600_000; // Bytes.

export async function shrunk(file) {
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

// A file input says nothing when the file that it holds is chosen again.
export function pick(input) {
  input.value = "";
  input.click();
}
