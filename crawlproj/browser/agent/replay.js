// Only in exported tests: carries out stored steps, and reads the screen as it is.

denoised = (text) => text; // the stored text has wildcards in these places

// The reverse of selectorOf.
function elementAt(selector) {
  const parts = selector.split(/( >>>? )/);
  let element = null;
  for (let index = 0; index < parts.length; index += 2) {
    const root = index ? (element?.shadowRoot ?? element?.contentDocument) : document;
    const found = [...(root?.querySelectorAll(parts[index]) ?? [])];
    // In a shadow root, a path from the top also matches further down.
    element = found.find((each) => selectorOf(each) === parts.slice(0, index + 1).join("")) ?? found[0];
  }
  return element;
}

calls.visibleText = () => ({
  documentId,
  loaded: document.readyState === "complete",
  text: describe(screenTree()).lines.join("\n").toWellFormed(),
});

calls.locate = ({ steps }) => {
  const missing = steps.find(({ selector }) => !elementAt(selector));
  if (missing) return { missing: missing.selector };
  const target = elementAt(steps.at(-1).selector);
  const href = target.closest("a[href]")?.href;
  return { label: labelOf(target), href: typeof href === "string" ? href : "" };
};

calls.perform = async ({ steps, password, inDocument }) => {
  if (inDocument !== documentId) return { replaced: true };
  await perform(
    steps.map(({ action, selector, value }) => {
      const element = elementAt(selector);
      return { action, element, value: (element.type === "password" && action === "fill" && password) || value };
    }),
  );
  return {};
};
