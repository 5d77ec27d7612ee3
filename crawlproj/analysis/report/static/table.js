// A table's rows are lists of cells. Where it has `nested` headings, the last cell is
// [count, items], and each item is a list that starts with a URL.

const ROWS_AT_ONCE = 10;
const NESTED_AT_FIRST = 3;
const FILTERED = ["status", "outcome", "change", "kind", "skipped"];
const BADGES = { error: "bad", warning: "warn", notice: "plain", unchecked: "unknown" };
const collator = new Intl.Collator("en", { numeric: true });

function compare(left, right) {
  if (left == null || right == null) return (right == null) - (left == null);
  if (Array.isArray(left)) return left[0] - right[0];
  return typeof left === typeof right && typeof left === "number" ? left - right : collator.compare(left, right);
}

// What follows the URL of a nested item.
function remarks(headings, item) {
  const words = (value, name) => {
    if (name === "text") return `“${value}”`;
    return ["line", "via"].includes(name) ? `${name} ${inWords(value)}` : inWords(value);
  };
  return item.flatMap((value, column) => (column && value ? [words(value, headings[column])] : [])).join(" · ");
}

function allOf(block) {
  return `For all, run: crawlproj ${block.command ?? `query ${report.crawl} ${block.question} --limit 0`}`;
}

function nestedList(block, [count, items], wanted, isWhole) {
  const draw = (item) =>
    element("div", {}, pageLink(item[0]), element("span", { className: "note" }, ` ${remarks(block.nested, item)}`));
  // What a search found comes first, so that it shows.
  const found = new Set(wanted ? items.filter((item) => itemText(block, item).includes(wanted)) : []);
  const ordered = found.size ? [...found, ...items.filter((item) => !found.has(item))] : items;
  const cut = count > items.length ? note(`The report has room for ${format(items.length)} of these ${format(count)}. ${allOf(block)}`) : null;
  return element("div", { className: "nested" }, folded(ordered, draw, { first: isWhole ? Infinity : NESTED_AT_FIRST }), cut);
}

function itemText(block, item) {
  return `${inWords(item[0])} ${remarks(block.nested, item)}`.toLowerCase();
}

function csvCell(value) {
  const text = String(value ?? "");
  const isFormula = typeof value === "string" && /^(\s*[=+\-@＝＋－＠]|[\t\r])/.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function download(block, rows) {
  const flat = (row) => {
    const items = row.at(-1)[1];
    return (items.length ? items : [block.nested.map(() => null)]).map((item) => [...row.slice(0, -1), ...item]);
  };
  const lines = block.nested ? [[...block.headings.slice(0, -1), ...block.nested], ...rows.flatMap(flat)] : [block.headings, ...rows];
  // Without the byte order mark, Excel does not take the file for UTF-8.
  const file = new Blob(["\ufeff", lines.map((line) => `${line.map(csvCell).join(",")}\r\n`).join("")], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: `${report.crawl}-${slug(block.title)}.csv` }).click();
}

function filtersOf(block, changed) {
  return block.headings.flatMap((name, column) => {
    const valueOf = (row) => inWords(row[column]) || "none";
    const values = FILTERED.includes(name) ? [...new Set(block.rows.map(valueOf))].sort(collator.compare) : [];
    if (values.length < 2) return [];
    const options = values.map((value) => element("option", {}, value));
    const menu = element("select", { ariaLabel: `Filter by ${name}` }, element("option", { value: "" }, `Any ${name}`), ...options);
    menu.value = values.includes(view.get(block, name)) ? view.get(block, name) : "";
    menu.onchange = () => {
      view.set(block, { [name]: menu.value });
      changed();
    };
    return [{ menu, passes: (row) => !menu.value || valueOf(row) === menu.value }];
  });
}

// Returns the controls and the rest.
function tableParts(block, usualOrder = "") {
  const kinds = block.headings.map((name, column) => (block.rows.some((row) => typeof row[column] === "number") ? "number" : slug(name)));
  const body = element("tbody");
  const position = element("span", { role: "status" });
  const texts = new Map();
  let wanted = inWords(view.get(block, "find").trim()).toLowerCase();
  let order = view.get(block, "sort") || usualOrder; // a heading, after "-" for descending
  let first = Math.max(0, Number.parseInt(view.get(block, "from")) || 0);
  let sorted;
  let found;

  function textOf(row) {
    const words = (value) => (Array.isArray(value) ? value[1].map((item) => itemText(block, item)).join("\n") : inWords(value));
    if (!texts.has(row)) texts.set(row, row.map(words).join("\n").toLowerCase());
    return texts.get(row);
  }

  function sort() {
    const column = block.headings.indexOf(order.replace(/^-/, ""));
    const sign = order.startsWith("-") ? -1 : 1;
    sorted = column < 0 ? block.rows : block.rows.toSorted((left, right) => sign * compare(left[column], right[column]));
    headings.forEach((heading, other) => (heading.ariaSort = other === column ? (sign > 0 ? "ascending" : "descending") : null));
  }

  function select() {
    found = sorted.filter((row) => filters.every(({ passes }) => passes(row)) && (!wanted || textOf(row).includes(wanted)));
  }

  function draw(isWhole = false) {
    if (first >= found.length) first = 0;
    const [start, end] = isWhole ? [0, found.length] : [first, Math.min(first + ROWS_AT_ONCE, found.length)];
    const cell = (value, column) => {
      const name = block.headings[column];
      const content = Array.isArray(value) ? nestedList(block, value, wanted, isWhole) : name === "outcome" ? mark(value) : pageLink(value);
      const drawn = element("td", { className: `of-${kinds[column]}` }, content === "" ? null : content);
      drawn.dataset.label = name;
      return drawn;
    };
    fill(body, found.slice(start, end).map((row) => element("tr", {}, ...row.map(cell))));
    const among = found.length < sorted.length ? ` that match, among ${format(sorted.length)}` : "";
    position.textContent = found.length ? `Rows ${format(start + 1)} to ${format(end)} of ${format(found.length)}${among}` : `No rows${among}`;
    back.disabled = start === 0;
    onward.disabled = end >= found.length;
    back.hidden = onward.hidden = back.disabled && onward.disabled;
  }

  function turnTo(start) {
    first = Math.max(0, start);
    view.set(block, { from: first });
    draw();
  }

  function restart() {
    select();
    turnTo(0);
  }

  const headings = block.headings.map((name, column) => {
    const onclick = () => {
      order = order === name ? `-${name}` : name;
      view.set(block, { sort: order });
      sort();
      restart();
    };
    return element("th", { className: `of-${kinds[column]}` }, element("button", { onclick }, name));
  });
  const filters = filtersOf(block, restart);
  const search = searchBox(block, (text) => {
    if (text === wanted) return;
    wanted = text;
    restart();
  });
  const back = element("button", { onclick: () => turnTo(first - ROWS_AT_ONCE) }, "Previous");
  const onward = element("button", { onclick: () => turnTo(first + ROWS_AT_ONCE) }, "Next");
  const save = element("button", { onclick: () => download(block, found) }, "Download CSV");
  addEventListener("beforeprint", () => draw(true));
  addEventListener("afterprint", () => draw());
  sort();
  select();
  draw();
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  const isCut = block.total > block.rows.length;
  return [
    element("div", { className: "controls" }, search, ...filters.map(({ menu }) => menu), save),
    element("div", { className: "scroll" }, table),
    element("div", { className: "pager" }, position, back, onward),
    isCut ? element("p", { className: "cut" }, `The report has room for ${format(block.rows.length)} of these ${format(block.total)} rows. ${allOf(block)}`) : null,
  ];
}

// A table with a badge is one entry in a list of findings, and opens on request.
drawers.table = (block) => {
  const [control, ...rest] = tableParts(block);
  if (!block.badge) return card(block, { control }, ...rest);
  const summary = element(
    "summary",
    {},
    element("span", { className: `badge ${BADGES[block.badge]}` }, block.badge),
    element("div", {}, element("h3", {}, block.title), note(block.note)),
    element("b", { className: "count" }, format(block.total)),
  );
  const open = view.get(block, "open") ? view.get(block, "open") === "yes" : Boolean(block.is_open);
  const finding = element("details", { className: "card finding", id: slug(block.title), open }, summary, control, ...rest);
  summary.onclick = () => view.set(block, { open: finding.open ? "no" : "yes" });
  let wasOpen;
  addEventListener("beforeprint", () => ([wasOpen, finding.open] = [finding.open, true]));
  addEventListener("afterprint", () => (finding.open = wasOpen));
  return finding;
};
