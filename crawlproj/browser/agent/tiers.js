// The order of trying: what most likely leads to a new screen comes first.

const TIERS = { link: 0, hidesLinks: 1, opener: 2, plain: 3, unlikely: 4 };
const MENU = `${NAVIGATION}, [role=menu], [role=tablist], [role=toolbar]`;
const NAMED_MENU = "[class*=menu i], [class*=tabs i], [class*=toolbar i]";
const LONGEST_NAMED_MENU = 40;
const OPENER = "summary, [aria-expanded=false], [aria-haspopup], [role=tab], [role^=menuitem]";
const SWITCH = "[type=checkbox], [type=radio], [role=checkbox], [role=radio], [role=switch]";

// Without ARIA roles, only its class gives a menu away.
function isInNamedMenu(element) {
  const parent = element.parentElement;
  const menu = [parent, parent?.parentElement].find((each) => each?.matches(NAMED_MENU) && each !== document.body);
  return Boolean(menu) && menu.childElementCount <= LONGEST_NAMED_MENU;
}

// Some pages put a tab's panel inside its list of tabs.
const isInMenu = (element) => element.closest(`${MENU}, [role=tabpanel]`)?.matches(MENU) || isInNamedMenu(element);

// Component libraries surround a checkbox with parts that listen on its behalf.
function isSwitch(element) {
  if (element.matches(SWITCH) || element.control?.matches(SWITCH)) return true;
  if (element.matches(`a, ${CLICKABLE}, ${ITEM}`)) return false;
  const isBeside = [...(element.parentElement?.children ?? [])].some((sibling) => sibling.matches(SWITCH));
  return isBeside || element.querySelectorAll(SWITCH).length === 1;
}

// Where one clickable element lies in another of the same words, one click most likely does for
// both. Returns the candidates that so repeat another.
function echoesAmong(candidates) {
  const clicks = new Map(candidates.filter(({ event }) => event === "click").map((each) => [each.target, each]));
  const isProper = (element) => element.matches(`a[href], ${CLICKABLE}`);
  const echoes = new Set();
  for (const [inner, candidate] of clicks) {
    let outer = inner.parentElement;
    for (let depth = 0; outer && !clicks.has(outer) && depth < 4; depth++) outer = outer.parentElement;
    if (!clicks.has(outer) || outer.textContent.trim() !== inner.textContent.trim()) continue;
    // An element that only has a role may leave the listening to its part, so both are tried.
    if (isProper(inner) || !isProper(outer)) echoes.add(clicks.get(outer));
    else if (outer.matches("a, button")) echoes.add(candidate);
  }
  return echoes;
}

function tierOf({ target, event, opensMenu, hoverOwner }, url) {
  if (opensMenu) return TIERS.opener;
  if (event === "hover" || event === "focus" || (url && url.host !== location.host)) return TIERS.unlikely;
  if (event !== "click") return TIERS.plain;
  if (url) return TIERS.link;
  const beside = target.matches("summary") ? target.parentElement : target.nextElementSibling;
  const links = beside ? [...beside.querySelectorAll("a[href]")].slice(0, 20) : [];
  if (links.some((link) => destinationOf(link) && !isShown(link))) return TIERS.hidesLinks;
  if (isSwitch(target)) return TIERS.unlikely;
  if (hoverOwner) return TIERS.plain; // it lies one level deeper than it seems
  return target.matches(OPENER) || isInMenu(target) ? TIERS.opener : TIERS.plain;
}
