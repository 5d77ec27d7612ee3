const ROWS_AT_ONCE = 12;
const NESTED_AT_FIRST = 3;
const collator = new Intl.Collator("en", { numeric: true });

function compare(left, right) {
  if (left == null || right == null) return (right == null) - (left == null);
  return typeof left === "number" ? left - right : collator.compare(left, right);
}

// Each item is a URL with some words about it.
function nestedList(items) {
  const lines = items.map(([url, ...words]) =>
    element("div", {}, show(url), element("span", { className: "note" }, ` ${shorten(words.join(" · "))}`)),
  );
  const rest = lines.splice(NESTED_AT_FIRST);
  const more = rest.length ? element("details", {}, element("summary", {}, `${rest.length} more`), ...rest) : null;
  return element("div", {}, ...lines, more);
}

drawers.table = (block) => {
  const rows = [...block.rows];
  const classes = block.headings.map((_, column) => (rows.some((row) => typeof row[column] === "number") ? "number" : ""));
  const body = element("tbody");
  const position = element("span");
  let wanted = "";
  let first = 0;

  const back = element("button", { onclick: () => draw(first - ROWS_AT_ONCE) }, "Previous");
  const onward = element("button", { onclick: () => draw(first + ROWS_AT_ONCE) }, "Next");
  const headings = block.headings.map((name, column) =>
    element("th", { className: classes[column] }, element("button", { onclick: () => sort(column) }, name)),
  );

  function sort(column) {
    const sign = headings[column].ariaSort === "ascending" ? -1 : 1;
    for (const heading of headings) heading.ariaSort = null;
    headings[column].ariaSort = sign > 0 ? "ascending" : "descending";
    rows.sort((left, right) => sign * compare(left[column], right[column]));
    draw(0);
  }

  function draw(start) {
    first = start;
    const found = rows.filter((row) => row.join("\n").toLowerCase().includes(wanted));
    const shown = found.slice(first, first + ROWS_AT_ONCE);
    const cell = (value, column) =>
      element("td", { className: classes[column] }, Array.isArray(value) ? nestedList(value) : show(value));
    body.replaceChildren(...shown.map((row) => element("tr", {}, ...row.map(cell))));
    position.textContent = found.length
      ? `Rows ${format(first + 1)} to ${format(first + shown.length)} of ${format(found.length)}`
      : "No rows";
    back.disabled = first === 0;
    onward.disabled = first + ROWS_AT_ONCE >= found.length;
    back.hidden = onward.hidden = back.disabled && onward.disabled;
  }

  draw(0);
  const control = searchBox(block, (text) => {
    wanted = text;
    draw(0);
  });
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  const command = block.command && ` For all, run: crawlproj query ${report.crawl} ${block.command} --limit 0`;
  return card(
    block,
    { control },
    element("div", { className: "scroll" }, table),
    element("div", { className: "pager" }, position, back, onward),
    block.left_out ? element("p", { className: "note" }, block.left_out, command) : null,
  );
};
