// Asks before a removal, copies the script tag, and follows a running job.

const POLL_EVERY = 1000; // Milliseconds.

addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  else event.submitter?.setAttribute("aria-busy", "true");
});

// The server refuses a large upload unread, which a browser shows as a lost connection.
for (const input of document.querySelectorAll("[data-limit]")) {
  const limit = Number(input.dataset.limit);
  input.addEventListener("change", () => {
    input.setCustomValidity(input.files[0]?.size > limit ? `The limit is ${limit / 1e6} MB.` : "");
  });
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const field = document.getElementById(button.dataset.copy);
    field.select();
    if (!navigator.clipboard) return; // Without TLS there is none, and the text stays selected.
    await navigator.clipboard.writeText(field.value);
    button.textContent = "Copied";
  });
}

async function follow(panel) {
  const [bar, stage, steps] = ["progress", "#stage", "#steps"].map((part) => panel.querySelector(part));
  try {
    const response = await fetch(panel.dataset.progress);
    const job = response.ok && !response.redirected ? await response.json() : null;
    if (!job?.running) return location.reload();
    if (stage.textContent !== job.stage) stage.textContent = job.stage;
    if (job.total) Object.assign(bar, { max: job.total, value: job.done });
    steps.textContent = job.total ? `${job.done.toLocaleString("en")} of ${job.total.toLocaleString("en")}.` : "";
  } catch {
    steps.textContent = "The server does not answer. Trying again…";
  }
  setTimeout(follow, POLL_EVERY, panel);
}

const running = document.querySelector("[data-progress]");
if (running) setTimeout(follow, POLL_EVERY, running);
