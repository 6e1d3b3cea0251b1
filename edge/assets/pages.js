// Conveniences only: every page works without this.

const POLL_MS = 3000;
const GIVE_UP_MS = 15 * 60 * 1000;

function offerToCopy(button) {
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = button.dataset.copied;
    setTimeout(() => (button.textContent = label), 2000);
  });
}

/** Asks for the guide again until the connection has arrived, and then shows its steps as done. */
async function watch(steps) {
  const end = Date.now() + GIVE_UP_MS;
  while (Date.now() < end) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (document.hidden) continue;
    const html = await fetch(steps.dataset.watch, { redirect: "error" }).then((reply) => reply.text()).catch(() => "");
    const status = new DOMParser().parseFromString(html, "text/html").querySelector(".steps:not([data-watch]) [role=status]");
    if (!status) continue;
    steps.querySelector("[role=status]").replaceChildren(...status.childNodes);
    steps.querySelector("form")?.remove();
    for (const step of steps.children) {
      step.className = "done";
      step.removeAttribute("aria-current");
    }
    return;
  }
}

if (navigator.clipboard) document.querySelectorAll("[data-copied]").forEach(offerToCopy);
document.querySelectorAll("[data-watch]").forEach(watch);
