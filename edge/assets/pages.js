// Conveniences only: every page works without this.

const RESEND_AFTER_MS = 30 * 1000;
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

/** A second click would cancel the first one's answer, which may hold a new token or cookie. */
function sendOnce(form) {
  const release = () => form.removeAttribute("aria-busy");
  window.addEventListener("pageshow", release);
  form.addEventListener("submit", (event) => {
    if (form.hasAttribute("aria-busy")) return event.preventDefault();
    form.setAttribute("aria-busy", "true");
    setTimeout(release, RESEND_AFTER_MS);
  });
}

function offerToSelectAll(button) {
  button.hidden = false;
  button.addEventListener("click", () => {
    for (const box of button.form.querySelectorAll("[type=checkbox]")) box.checked = true;
  });
}

function showInOwnZone(time) {
  const format = { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  // The browser's own variant of the page's language, such as en-GB, decides the order and the clock.
  const { lang } = document.documentElement;
  const locale = navigator.languages.find((tag) => tag.split("-")[0] === lang.split("-")[0]) ?? lang;
  time.textContent = new Date(time.dateTime).toLocaleString(locale, format);
}

/** Asks for the guide again until the connection has arrived, and then shows its steps as done. */
async function watch(steps) {
  // So that a reload still counts what has arrived since the guide was opened.
  history.replaceState(null, "", steps.dataset.watch + location.hash);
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
document.querySelectorAll("form[method=post]").forEach(sendOnce);
document.querySelectorAll("[data-selects-all]").forEach(offerToSelectAll);
document.querySelectorAll("time").forEach(showInOwnZone);
document.querySelectorAll("[data-watch]").forEach(watch);
