// Runs inside a report, and only does what a reader could: follow links, go back, and look.

const settled = async (act) => {
  const changed = new Promise((done) => addEventListener("hashchange", done, { once: true }));
  act();
  await changed;
  await window.drawn();
};

// The mistakes of one variant are unpacked in the background.
window.drawn = async () => {
  const scope = document.getElementById("scope");
  const shown = () => document.querySelector("#panel a")?.getAttribute("href") ?? "";
  const wanted = document.querySelectorAll("template.panel")[scope?.selectedIndex - 1]?.dataset.link;
  for (let tries = 0; wanted && !shown().startsWith(wanted + "&") && tries < 50; tries++) {
    await new Promise((done) => setTimeout(done, 10));
  }
};

window.visit = (hash) => (new URL(hash, location.href).href === location.href ? null : settled(() => (location.hash = hash)));

window.view = () => {
  const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
  const left = document.querySelector("#list > div > .more:not([hidden])")?.textContent.replace(/\D/g, "");
  return {
    status: document.getElementById("listed").textContent,
    cases: document.querySelectorAll(".case").length + Number(left ?? 0),
    first: all(".case > summary", (element) => element.textContent),
    controls: all("select, input", (element) => element.value),
    chips: all("#chips button", (element) => element.textContent),
    unfolded: all("[data-fold][open]", (element) => element.dataset.fold),
    mistakes: document.getElementById("panel")?.textContent.replace(/\s/g, "").length,
  };
};

// Each link's address, and the words of it that are not the user's own.
window.links = (within) => [...document.querySelectorAll(`${within} a[href]`)].map((link) => {
  const words = document.createTreeWalker(link, NodeFilter.SHOW_TEXT);
  const parts = [];
  while (words.nextNode()) if (!words.currentNode.parentElement.closest("title, [dir=auto]")) parts.push(words.currentNode.data);
  return [link.getAttribute("href"), parts.join(" ")];
});

// For each address: its view, the page's width, and if asked the view on coming back to it.
window.walk = async (hashes, back) => {
  const seen = [];
  const main = document.querySelector("main");
  main.style.visibility = "hidden";  // it is still laid out, and painting is most of the time
  for (let start = 0; start < hashes.length; start += 40) {  // a browser keeps 50 entries
    const batch = [];
    await visit("#cases?q=start");
    for (const hash of hashes.slice(start, start + 40)) {
      await visit(hash);
      batch.push({ there: view(), width: document.documentElement.scrollWidth });
    }
    seen.push(...batch);
    if (!back) continue;
    main.hidden = true;
    await visit("#cases?q=end");
    for (const entry of batch.toReversed()) {
      await settled(() => history.back());
      entry.back = view();
    }
    main.hidden = false;
  }
  return seen;
};

window.sideways = async () => {
  for (let depth = 0; depth < 4; depth++) {
    // Three cases, each with its first trial and tool, keep the page small.
    const folds = "details:not([open], .case:nth-child(n + 4), .trial ~ .trial, .tools li ~ li details)";
    document.querySelectorAll(folds).forEach((element) => (element.open = true));
    await new Promise((done) => setTimeout(done, 20));
  }
  const scrolls = (element) => element === document.documentElement || getComputedStyle(element).overflowX !== "visible";
  return [...document.querySelectorAll(":not(svg, svg *, select, input)")]
    .filter((element) => element.scrollWidth > element.clientWidth + 1 && scrolls(element))
    .map((element) => `${element.tagName}.${element.className}: ${element.textContent.trim().slice(0, 60)}`);
};
