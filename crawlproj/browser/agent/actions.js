// Carries out a candidate, as the steps that a user would take.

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
  const steps = hoverOwner ? [{ action: "hover", element: hoverOwner }] : [];
  for (const field of fieldsWith(candidate)) {
    if (field.disabled || field.readOnly || !isShown(field) || (avoid && field.closest(avoid))) continue;
    if (field.matches(TYPABLE)) {
      steps.push({ action: "fill", element: field, value: valueFor(field) });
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

function pointer(element, types, more = {}) {
  const view = element.ownerDocument.defaultView;
  const box = element.getBoundingClientRect();
  for (const type of types) {
    const Kind = type.startsWith("pointer") ? view.PointerEvent : view.MouseEvent;
    const bubbles = !/enter|leave/.test(type);
    const place = { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 };
    const init = { bubbles, composed: true, cancelable: true, view, detail: 1, ...place, ...more };
    element.dispatchEvent(new Kind(type, { pointerType: "mouse", isPrimary: true, ...init }));
  }
}

function setValue(field, value) {
  // Through the prototype, or React would not notice.
  const view = field.ownerDocument.defaultView;
  const kind = [view.HTMLInputElement, view.HTMLTextAreaElement, view.HTMLSelectElement].find((k) => field instanceof k);
  Object.getOwnPropertyDescriptor(kind.prototype, "value").set.call(field, value);
  for (const type of ["input", "change"]) field.dispatchEvent(new view.Event(type, { bubbles: true, composed: true }));
}

const ACTIONS = {
  click(element) {
    for (const link of [element.closest("a, area"), element.form]) {
      if (!/^_(?:self|top|parent)$/.test(link?.getAttribute("target") ?? "") && !window.frames[link?.getAttribute("target")]) {
        if (link?.hasAttribute("target")) link.removeAttribute("target"); // so it opens here
      }
    }
    pointer(element, ["pointerdown", "mousedown"], { buttons: 1 });
    pointer(element, ["pointerup", "mouseup", "click"]);
  },
  dblclick: (element) => pointer(element, ["dblclick"], { detail: 2 }),
  hover(element) {
    hovered = element;
    pointer(element, ["pointerover", "pointerenter", "mouseover", "mouseenter", "mousemove"]);
  },
  check: (element) => element.checked || element.click(),
  fill: setValue,
  select: setValue,
  press(element) {
    const init = { key: "Enter", code: "Enter", keyCode: 13, which: 13, bubbles: true, composed: true, cancelable: true };
    const press = (type) => element.dispatchEvent(new KeyboardEvent(type, init));
    if (press("keydown") && press("keypress") && element.matches("input")) element.form?.requestSubmit();
    press("keyup");
  },
};

// Returns the functions that put the fields back as they were.
async function perform(steps) {
  const undo = [];
  for (const { action, element, value } of steps) {
    // A menu is inside what opens it, or right after it.
    if (hovered && !(hovered.contains(element) || hovered.nextElementSibling?.contains(element))) {
      pointer(hovered, ["pointerout", "pointerleave", "mouseout", "mouseleave"], { relatedTarget: element });
      hovered = null;
    }
    const { value: before, checked } = element;
    ACTIONS[action](element, value);
    if (action === "fill" || action === "select") undo.push(() => setValue(element, before));
    else if (element.type === "checkbox") undo.push(() => element.checked !== checked && element.click());
    if (steps.length > 1) await nextTask();
  }
  return undo;
}
