// What the reader has searched, sorted and opened. It lives in the address, after the #, so that
// it survives a reload and can be sent to someone.

const view = {
  read: () => new URLSearchParams(location.hash.slice(1)),

  address(changes) {
    const parts = view.read();
    for (const [name, value] of Object.entries(changes)) {
      if (value) parts.set(name, value);
      else parts.delete(name);
    }
    return `#${parts}`;
  },

  change(changes) {
    history.replaceState(history.state, "", view.address(changes));
  },

  get: (block, name) => view.read().get(`${slug(block.title)}.${name}`) ?? "",

  set(block, changes) {
    const id = slug(block.title);
    const own = Object.entries(changes).map(([name, value]) => [`${id}.${name}`, value]);
    view.change({ ...Object.fromEntries(own), at: id });
  },

  goTo(id) {
    const target = id && document.getElementById(id);
    if (!target) return;
    if (target.tagName === "DETAILS") target.open = true;
    target.scrollIntoView();
  },

  link(id, properties, ...children) {
    const onclick = (event) => {
      event.preventDefault();
      view.change({ at: id });
      view.goTo(id);
    };
    return element("a", { ...properties, href: `#at=${id}`, onclick }, ...children);
  },
};
