// Carries out a candidate, as the steps that a user would take.

const TYPABLE =
  "textarea, input:not([type=button], [type=checkbox], [type=radio], [type=submit], [type=image], " +
  "[type=reset], [type=file], [type=hidden], [type=range], [type=color])";
const SAMPLES = {
  email: "sample@example.com", url: "https://example.com/", tel: "5550100", number: "1",
  date: "2024-01-15", month: "2024-01", week: "2024-W03", time: "12:00",
  "datetime-local": "2024-01-15T12:00", password: "Sample-passw0rd",
};
let userValues = {}; // by a field's name, id or selector
let hovered = null;

function valueFor(field) {
  const given = Object.keys(userValues).find((key) => key === field.name || key === field.id || matches(field, key));
  if (given !== undefined) return String(userValues[given]);
  const hint = /mail/i.test(field.name) ? "email" : /^(?:numeric|decimal)$/.test(field.inputMode) ? "number" : field.type;
  const sample = (field.type !== "text" && field.min) || (SAMPLES[hint] ?? "sample");
  return sample.padEnd(field.minLength, "x").slice(0, field.maxLength > 0 ? field.maxLength : undefined);
}

// The fields that belong with a control: its form's, or else those right beside a lone button.
function fieldsWith({ target, event }) {
  if (target.form && (event === "submit" || event === "enter")) return [...target.form.elements];
  if (event === "enter") return [target];
  const siblings = event === "click" && target.matches("button") ? [...(target.parentElement?.children ?? [])] : [];
  return siblings.filter((sibling) => sibling.matches("button")).length === 1 ? siblings : [];
}

function stepsOf(candidate, avoid) {
  const { target, event, option, hoverOwner } = candidate;
  if (!target) return [{ action: event === "key" ? "press" : event, value: candidate.value }];
  const steps = hoverOwner ? [{ action: "hover", element: hoverOwner }] : [];
  for (const field of fieldsWith(candidate)) {
    if (field.disabled || field.readOnly || !isShown(field) || (avoid && field.closest(avoid))) continue;
    if (field.matches(TYPABLE)) {
      // The user's own password is never stored: `perform` puts it in.
      steps.push({ action: "fill", element: field, value: field.type === "password" ? SAMPLES.password : valueFor(field) });
    } else if (field.required && field.matches("select") && field.length > 1) {
      steps.push({ action: "select", element: field, value: field.options[1].value });
    } else if (field.required && field.matches("[type=checkbox], [type=radio]")) {
      steps.push({ action: "check", element: field });
    }
  }
  if (event === "select") return [...steps, { action: event, element: target, value: target.options[option].value }];
  if (event === "enter") return [...steps, { action: "press", element: target, value: "Enter" }];
  return [...steps, { action: event === "submit" ? "click" : event, element: target }];
}

// Returns whether the page let the last of the events have its default effect.
function pointer(element, types, more = {}) {
  let allowed = true;
  const view = element.ownerDocument.defaultView;
  const box = element.getBoundingClientRect();
  for (const type of types) {
    const Kind = type.startsWith("pointer") ? view.PointerEvent : view.MouseEvent;
    const bubbles = !/enter|leave/.test(type);
    const place = { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 };
    const init = { bubbles, composed: true, cancelable: true, view, detail: 1, ...place, ...more };
    allowed = element.dispatchEvent(new Kind(type, { pointerType: "mouse", isPrimary: true, ...init }));
  }
  return allowed;
}

function setValue(field, value) {
  // Through the prototype, or React would not notice.
  const view = field.ownerDocument.defaultView;
  const kind = [view.HTMLInputElement, view.HTMLTextAreaElement, view.HTMLSelectElement].find((k) => field instanceof k);
  Object.getOwnPropertyDescriptor(kind.prototype, "value").set.call(field, value);
  for (const type of ["input", "change"]) field.dispatchEvent(new view.Event(type, { bubbles: true, composed: true }));
}

function focused(root = document) {
  const element = root.activeElement ?? document.body;
  const inner = element?.shadowRoot ?? element?.contentDocument;
  return inner?.activeElement ? focused(inner) : element;
}

function restoreFocus(element) {
  if (element === focused()) return;
  focused()?.blur?.();
  element?.focus?.({ preventScroll: true, focusVisible: false });
}

// A press of the button moves the focus, which is what closes many a menu.
function pressButton(element, init) {
  pointer(element, ["pointermove", "mousemove"]);
  const allowed = pointer(element, ["pointerdown"], init) && pointer(element, ["mousedown"], init);
  if (!allowed || !EXPLORES) return;
  const focusable = element.closest("a[href], button, input, select, textarea, summary, [tabindex], [contenteditable]");
  if (focusable) focusable.focus({ preventScroll: true, focusVisible: false });
  else focused()?.blur?.();
}

const KEY_CODES = {
  Enter: 13, Escape: 27, " ": 32, ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40,
  F1: 112, F2: 113, "/": 191, "?": 191,
};

// The fields of a key event, for a name such as "Escape" or "Control+k".
function keyEventOf(name) {
  const key = name.replace(/^Control\+/, "");
  const letter = /^[a-z]$/i.test(key) ? key.toUpperCase() : "";
  const keyCode = KEY_CODES[key] ?? key.toUpperCase().charCodeAt(0);
  const code = letter ? `Key${letter}` : keyCode === 191 ? "Slash" : key === " " ? "Space" : key;
  return { key, code, keyCode, which: keyCode, ctrlKey: key !== name, shiftKey: key === "?" || key === letter };
}

const ACTIONS = {
  click(element) {
    for (const link of [element.closest("a, area"), element.form]) {
      if (!/^_(?:self|top|parent)$/.test(link?.getAttribute("target") ?? "") && !window.frames[link?.getAttribute("target")]) {
        if (link?.hasAttribute("target")) link.removeAttribute("target"); // so it opens here
      }
    }
    pressButton(element, { buttons: 1 });
    pointer(element, ["pointerup", "mouseup", "click"]);
  },
  dblclick(element) {
    // Without its single clicks, after which a page may have replaced the element.
    pressButton(element, { buttons: 1, detail: 2 });
    pointer(element, ["pointerup", "mouseup", "dblclick"], { detail: 2 });
  },
  contextmenu(element) {
    pressButton(element, { button: 2, buttons: 2 });
    pointer(element, ["contextmenu"], { button: 2, buttons: 2 });
  },
  hover(element) {
    hovered = element;
    pointer(element, ["pointerover", "pointerenter", "mouseover", "mouseenter", "pointermove", "mousemove"]);
  },
  leave(next) {
    const relatedTarget = next ?? document.documentElement;
    if (hovered) pointer(hovered, ["pointerout", "pointerleave", "mouseout", "mouseleave"], { relatedTarget });
    hovered = null;
  },
  focus: (element) => element.focus({ preventScroll: true }),
  check: (element) => element.checked || element.click(),
  fill(field, value) {
    field.focus({ preventScroll: true });
    setValue(field, value);
  },
  select: setValue,
  press(element, name) {
    const target = element ?? focused();
    const init = { ...keyEventOf(name), bubbles: true, composed: true, cancelable: true };
    const send = (type) => target.dispatchEvent(new KeyboardEvent(type, init));
    const types = !init.ctrlKey && (name === "Enter" || name.length === 1);
    if (send("keydown") && (!types || send("keypress"))) {
      // What the browser itself does for a real key.
      if (name === "Enter" && element?.matches("input")) element.form?.requestSubmit();
      if (name === "Escape") document.querySelector(":popover-open:not([popover=manual])")?.hidePopover();
      if (name === "Escape") document.querySelector("dialog:modal")?.requestClose?.();
    }
    send("keyup");
  },
  wait: () => runHeldTimers(),
};

// Returns the functions that put the fields and the focus back as they were.
async function perform(steps, password) {
  const [undo, hadFocus] = [[], focused()];
  for (const { action, element, value } of steps) {
    // A menu is inside what opens it, or right after it.
    if (hovered && element && !(hovered.contains(element) || hovered.nextElementSibling?.contains(element))) {
      ACTIONS.leave(element);
    }
    const { value: before, checked, type } = element ?? {};
    await ACTIONS[action](element, action === "fill" && type === "password" ? password || valueFor(element) : value);
    if (action === "fill" || action === "select") undo.push(() => setValue(element, before));
    else if (type === "checkbox") undo.push(() => element.checked !== checked && element.click());
    if (steps.length > 1) await nextTask();
  }
  return [...undo, () => restoreFocus(hadFocus)];
}
