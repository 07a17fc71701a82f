{% from "parts.html" import icon %}
{% set button %}<button type="button" aria-haspopup="dialog" title="{{ _('Search by photo')|e }}" aria-label="{{ _('Search by photo')|e }}">{{ icon('camera') }}</button>{% endset %}
{% set dialog %}
<dialog aria-labelledby="title" dir="{{ language().text_direction }}"><header><h2 id="title">{{ _("Search by photo")|e }}</h2>
<button id="again" class="button slim primary">{{ icon('camera') }}{{ _("New photo")|e }}</button>
<button id="close" class="button slim">{{ _("Close")|e }}</button></header>
<input type="file" accept="image/*" hidden><p class="note problem" role="alert"></p><div></div><p class="busy" role="status"></p></dialog>
{% endset %}
{% set words = {"language": language()|tag, "searching": _("Searching…"), "unreachable": _("The search cannot be reached. Try again in a moment.")} %}
// Adds search by photo to a shop's own page. The answer is packlens's own results page, in a shadow root.
(() => {
  const script = document.currentScript;
  const at = (path) => new URL(path, script.src);
  const words = {{ words|tojson }};
  const BOXES = "input[type=search], [role=search] input[type=text], input[name=q]:not([type=hidden]), input[name=s]:not([type=hidden])";
  const BUTTON = `
    :host { display: inline-flex !important; flex: none !important; align-self: center !important; vertical-align: middle !important; }
    button { display: grid; place-items: center; width: 40px; height: 40px; margin: 0 4px; padding: 0; border: 0; border-radius: 50%; background: #0d6b5b; cursor: pointer; }
    button:focus-visible { outline: 3px solid #0d6b5b; outline-offset: 2px; box-shadow: 0 0 0 2px #fff; }
    .alone { position: fixed; right: 16px; bottom: 16px; z-index: 2147483647; }
    svg { width: 22px; fill: none; stroke: #fff; stroke-width: 2; stroke-linejoin: round; }`;
  let root, parts, searching;

  // The page's rules end at the host, but a rem would still follow its font size.
  function dress(shadow, css) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(":host { all: initial !important; }" + css.replace(/([\d.]+)rem/g, (_, size) => `${16 * size}px`));
    shadow.adoptedStyleSheets = [sheet];
  }

  function island(html, css) {
    const shadow = Object.assign(document.createElement("pack-lens"), { lang: words.language }).attachShadow({ mode: "open" });
    shadow.innerHTML = html;
    dress(shadow, css);
    return shadow;
  }

  // Fetched at the first use, so that a page on which nobody searches by photo pays for this file alone.
  async function load() {
    const texts = ["base", "shop", "widget"].map(async (name) => (await fetch(at(`static/${name}.css`))).text());
    const [photo, answer, ...css] = await Promise.all([import(at("static/photo.js")), import(at("static/answer.js")), ...texts]);
    dress(root, css.join(""));
    return { ...photo, ...answer };
  }

  async function show(url, bodyOf = () => null) {
    const [dialog, busy, problem, content] = ["dialog", ".busy", ".problem", "dialog > div"].map((part) => root.querySelector(part));
    searching?.abort();
    const { signal } = (searching = new AbortController());
    problem.textContent = "";
    try {
      parts ??= await load();
      if (!dialog.open) dialog.showModal();
      busy.textContent = words.searching;
      const body = await bodyOf();
      const page = parts.parsed(await (await fetch(url, { method: body ? "POST" : "GET", body, signal })).text(), root);
      const answer = page.querySelector(".answer");
      if (answer) {
        content.replaceChildren(answer);
        parts.enliven(root);
        parts.announce(root);
        if (url.hash) root.querySelector(url.hash).scrollIntoView();
      } else problem.textContent = page.querySelector("[role=alert]").textContent;
    } catch (error) {
      if (signal.aborted) return;
      console.warn(`packlens: no answer. Is ${location.origin} among the shop's sites under Settings?`, error);
      if (!dialog.open) dialog.showModal();
      problem.textContent = words.unreachable;
    }
    busy.textContent = "";
  }

  function start() {
    root = island({{ dialog|tojson }}, "");
    document.body.append(root.host);
    const [dialog, input] = [root.querySelector("dialog"), root.querySelector("input")];
    input.addEventListener("change", () => {
      const [file] = input.files;
      if (!file) return;
      input.value = ""; // So that the same photo can be chosen again.
      root.querySelector("dialog > div").replaceChildren();
      show(at("search"), async () => {
        const body = new FormData();
        body.append("photo", await parts.shrunk(file));
        return body;
      });
    });
    root.getElementById("again").addEventListener("click", () => input.click());
    root.getElementById("close").addEventListener("click", () => dialog.close());
    root.addEventListener("submit", (event) => {
      event.preventDefault();
      const body = new FormData(event.target, event.submitter);
      show(new URL(event.submitter?.getAttribute("formaction") ?? event.target.action), () => body);
    });
    root.addEventListener("click", (event) => {
      const link = event.target.closest("a");
      if (!link?.href.startsWith(`${at("search")}?`)) return;
      event.preventDefault();
      show(new URL(link.href));
    });

    const boxes = [...document.querySelectorAll(script.dataset.input ?? BOXES)];
    for (const box of boxes.length ? boxes : [null]) {
      const shadow = island({{ button|tojson }}, BUTTON);
      shadow.firstChild.addEventListener("click", () => input.click());
      shadow.firstChild.classList.toggle("alone", !box);
      (box ?? root.host).after(shadow.host);
    }
  }

  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
