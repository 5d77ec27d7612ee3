// The look-up of any page, from the block of all pages. all_pages.py describes that block.

const [LINKS, OTHERS, INVALID] = [0, 1, 2];
const MOST_HOPS = 20;
const site = { rows: [], links: [], numbers: new Map(), findings: [] };
const pageDialog = element("dialog", { ariaLabel: "Page" });

function openSite(blocks) {
  Object.assign(site, blocks.find((block) => block.kind === "pages"));
  site.rows.forEach(([url], number) => site.numbers.set(url, number));
  site.findings = blocks.filter((block) => block.badge && block.headings.includes("detail"));
  site.isCut = site.rows.length < site.total;
}

function pageAt(number) {
  return Object.fromEntries(site.headings.map((name, column) => [name, site.rows[number][column]]));
}

function mark(outcome, words = outcome) {
  const drawn = element("span", { className: "mark" }, words);
  drawn.style.setProperty("--tone", COLOURS[outcome] ?? COLOURS.skipped);
  return drawn;
}

// A URL that the report knows leads to its facts. Anything else is shown as usual.
function pageLink(value, words = null) {
  if (!site.numbers.has(value) && !(site.isCut && WEB_ADDRESS.test(value))) return show(value);
  const onclick = (event) => {
    event.preventDefault();
    lookUp(value);
  };
  return element("a", { href: `#${new URLSearchParams({ page: value })}`, title: value, onclick }, words ?? inWords(value));
}

// A target's outcome, and the words for it. A link to a redirect is as broken as its end.
function verdictOn(target) {
  if (typeof target !== "number") return [null, site.isCut ? "not in this report" : "not checked"];
  const page = pageAt(target);
  let end = page;
  for (let hop = 0; hop < MOST_HOPS && end.outcome === "redirect" && site.numbers.has(end.reason); hop++) {
    end = pageAt(site.numbers.get(end.reason));
  }
  if (end !== page && end.outcome === "broken") return ["broken", "broken, after a redirect"];
  return [page.outcome, page.outcome === "broken" ? `broken: ${page.status ?? page.reason}` : page.outcome];
}

// Broken ones come first, so that they show.
function targetList(title, targets, invalid = []) {
  const items = [
    ...invalid.map((url) => ({ url, outcome: "broken", words: "broken: not a valid URL" })),
    ...targets.map((target) => {
      const [outcome, words] = verdictOn(target);
      return { url: site.rows[target]?.[0] ?? target, outcome, words };
    }),
  ].sort((left, right) => (right.outcome === "broken") - (left.outcome === "broken"));
  const broken = items.filter((item) => item.outcome === "broken").length;
  const draw = ({ url, outcome, words }) => element("div", {}, pageLink(url), " ", outcome === "ok" ? null : mark(outcome, words));
  const heading = element("h4", {}, `${title} (${format(items.length)}${broken ? `, ${format(broken)} broken` : ""})`);
  return element("div", { className: slug(title) }, heading, folded(items, draw));
}

function sourcesOf(target, kind) {
  const sources = [];
  site.links.forEach((lists, number) => number !== target && lists[kind].includes(target) && sources.push(number));
  return sources;
}

function sourceList(title, sources, count = sources.length) {
  const cut = count > sources.length ? note(`The report has room for ${format(sources.length)} of these ${format(count)}. For all, run: crawlproj query ${report.crawl} inlinks URL --limit 0`) : null;
  const draw = (number) => pageLink(site.rows[number][0]);
  return element("div", { className: slug(title) }, element("h4", {}, `${title} (${format(count)})`), folded(sources, draw), cut);
}

function pageFacts(url) {
  const number = site.numbers.get(url);
  const page = pageAt(number);
  const { status, depth, inlinks, pagerank } = page;
  const figures = Object.entries({ Status: status, "Clicks from a seed": depth, PageRank: pagerank }).filter(([, value]) => value != null);
  const findings = site.findings.flatMap((block) => block.rows.filter((row) => row[0] === url).map((row) => `${block.badge}: ${inWords(row[1])}`));
  const [links, others, invalid] = site.links[number] ?? [];
  const users = sourcesOf(number, OTHERS);
  const cut = `The report has no room for this page's links. For them, run: crawlproj query ${report.crawl} outlinks URL`;
  return [
    element("h3", {}, page.title || inWords(url)),
    element("p", {}, WEB_ADDRESS.test(url) ? element("a", { href: url, target: "_blank", rel: "noopener" }, `${url} ↗`) : url),
    element("p", {}, mark(page.outcome), " ", page.outcome === "redirect" ? "to " : null, pageLink(page.reason)),
    note(figures.map(([name, value]) => `${name}: ${format(value)}`).join(" · ")),
    ...list("To mend", findings),
    sourceList("Linked from", sourcesOf(number, LINKS), inlinks),
    users.length ? sourceList("Used by", users) : null,
    users.length && site.links.length < site.total ? note("More pages may use it than the report has room for.") : null,
    links ? targetList("Links to", links, invalid) : note(cut),
    others?.length ? targetList("Also uses", others) : null,
  ].filter((part) => part != null);
}

// The facts of the page that a text names, or else the pages that it may mean.
function findPage(text) {
  const exact = [text, report.origin + text].find((url) => site.numbers.has(url));
  if (exact) return pageFacts(exact);
  const wanted = inWords(text).toLowerCase();
  const found = site.rows.filter(([url, title]) => `${inWords(url)}\n${title ?? ""}`.toLowerCase().includes(wanted));
  const cut = site.isCut ? [note(`The report has room for ${format(site.rows.length)} of the crawl's ${format(site.total)} pages.`)] : [];
  // A whole address names one page, so another whose address only starts with it is no answer.
  if (found.length === 1 && !WEB_ADDRESS.test(text)) return [...pageFacts(found[0][0]), ...cut];
  const draw = ([url, title]) => element("div", {}, pageLink(url), element("span", { className: "note" }, ` ${title ?? ""}`));
  if (found.length && !WEB_ADDRESS.test(text)) return [element("h3", {}, `${format(found.length)} pages match`), folded(found, draw), ...cut];
  const sources = sourcesOf(text, LINKS);
  const linked = sources.length ? [sourceList("Linked from", sources)] : [];
  return [element("h3", {}, "Not found"), element("p", {}, "No page in this report matches ", show(text)), ...cut, ...linked];
}

function lookUp(text) {
  history.pushState(null, "", view.address({ page: text }));
  showPageInAddress();
}

function showPageInAddress() {
  const text = view.read().get("page");
  if (!text) return pageDialog.close();
  const close = element("button", { className: "close", onclick: () => pageDialog.close() }, "Close");
  pageDialog.replaceChildren(element("div", { className: "details" }, close, ...findPage(text)));
  if (!pageDialog.open) pageDialog.showModal();
  pageDialog.scrollTop = 0;
}

function lookUpForm() {
  const box = element("input", { type: "search", placeholder: "Look up a page", ariaLabel: "Look up a page by its address or title" });
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || !box.value.trim()) return;
    event.preventDefault(); // or the same key would press the dialog's first button
    lookUp(box.value.trim());
  };
  return box;
}

pageDialog.onclose = () => pageDialog.open || view.change({ page: null });
pageDialog.onclick = ({ target }) => target === pageDialog && pageDialog.close();

drawers.pages = (block) => {
  const [control, ...rest] = tableParts(block, "-pagerank");
  return card(block, { control }, ...rest);
};
