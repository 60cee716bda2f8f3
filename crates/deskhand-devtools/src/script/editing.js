// The focus, the selection, and the values of form controls.

// The format of each input type whose value is chosen and not typed.
const ASSIGNED_FORMATS = {
  date: "2027-03-09",
  time: "14:30",
  "datetime-local": "2027-03-09T14:30",
  month: "2027-03",
  week: "2027-W10",
  color: "#336699",
  range: "50",
};
const MAX_DETAIL_NODES = 200;

const getRootSelection = (element) => unshadow(element).getRootNode().getSelection?.() ?? getSelection();

function checkNotPassword(element) {
  if (isPasswordField(element)) throw new Failure("PASSWORD_FIELD", "a password field is never read or typed into");
}

function checkEnabled(element) {
  if (isDisabled(element)) throw new Failure("ELEMENT_DISABLED", "the control is disabled");
}

// A frame has an active element even while the keys go to another frame.
const isFocusedFrame = () => window === top || page.hasFocus();
const hasKeyboardFocus = (element) => getActiveElement() === element && isFocusedFrame();

function checkFocus(key) {
  if (listFocusedElements().at(-1) !== resolveElement(key) || !isFocusedFrame())
    throw new Failure("NOT_SUPPORTED", "the focus is elsewhere");
}

// The text of the field `element` and its selection in UTF-16 code units, which is missing if it has no caret.
function readSelection(element) {
  if (isTextControl(element)) {
    const { value: text, selectionStart: start, selectionEnd: end } = element;
    // A field that was never edited reports a caret at its start.
    return end === null || (end === 0 && getActiveElement() !== element) ? { text } : { text, start, end };
  }
  const [serialized, selection] = [serializeEditable(element), getRootSelection(element)];
  const range = selection.rangeCount > 0 && selection.getRangeAt(0);
  if (!range || !unshadow(element).contains(range.commonAncestorContainer)) return serialized;
  const start = findEditableOffset(serialized, range.startContainer, range.startOffset);
  return { text: serialized.text, start, end: findEditableOffset(serialized, range.endContainer, range.endOffset) };
}

// A field without a caret gets one at its end.
function focus(key) {
  const element = resolveElement(key);
  if (hasKeyboardFocus(element)) return;
  if (element === page.documentElement) {
    window.focus();
    return unshadow(getActiveElement())?.blur();
  }
  const hasText = (isTextControl(element) && !(element.type in ASSIGNED_FORMATS)) || isEditingHost(element);
  const needsCaret = hasText && readSelection(element).end === undefined;
  unshadow(element).focus();
  if (!hasKeyboardFocus(element)) throw new Failure("NOT_SUPPORTED", "the element does not take the focus");
  if (needsCaret) getSelection().modify("move", "forward", "documentboundary");
}

function blur(key) {
  const element = elementsByKey.get(key)?.deref();
  if (isInput(element, "number")) element.blur();
}

// Focuses the field `key`, and returns its `EntryMethod`.
function prepareEntry(key, replaces) {
  const element = resolveElement(key);
  checkNotPassword(element);
  checkEnabled(element);
  if (isReadOnly(element)) throw new Failure("NOT_EDITABLE", "the field is read-only");
  const isAssigned = isInput(element) && element.type in ASSIGNED_FORMATS;
  if (isAssigned ? !replaces : !isTextControl(element) && !isEditingHost(element)) {
    throw new Failure("NOT_SUPPORTED", "this element takes text only from real keys");
  }
  if (isAssigned) return "assignment";
  focus(key);
  // A code editor takes keys through a text area that is too small to show text.
  const isHidden = element instanceof HTMLTextAreaElement && measureShorterSide(getRect(element)) < MIN_ICON_SIZE;
  return isTextControl(element) && !isHidden ? "field" : "editor";
}

// False if the field `key` has no caret position, or is too short for `text`, as one box of a code is.
function acceptsInsertion(key, text) {
  const { selectionStart, maxLength } = resolveElement(key);
  return selectionStart !== null && (maxLength < 0 || maxLength >= text.length);
}

// Whether the field `key` has the focus, exactly `text`, and the caret at its end.
function endsWithCaret(key, text) {
  const element = resolveElement(key);
  return hasKeyboardFocus(element) && element.value === text && element.selectionStart === text.length;
}

// Dispatches a paste of `text` without using the clipboard, and returns whether the page handled it.
function offerPaste(key, text) {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  const event = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true });
  return !resolveElement(key).dispatchEvent(event);
}

function dispatchChange(element) {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

function assignValue(key, value) {
  const element = resolveElement(key);
  const sample = Object.assign(page.createElement("input"), { type: element.type, value });
  if (element.type === "color" ? !/^#[0-9a-f]{6}$/i.test(value) : value && !sample.value) {
    throw new Failure("INVALID_ARGS", `\`value\` must be a valid value of the form ${ASSIGNED_FORMATS[element.type]}`);
  }
  element.focus();
  element.value = value;
  dispatchChange(element);
}

const isOption = (key) => resolveKey(key).element instanceof HTMLOptionElement;

function selectOption(key) {
  const option = resolveElement(key);
  const select = option.closest("select");
  [option, select].forEach(checkEnabled);
  select.focus();
  select.selectedIndex = option.index;
  dispatchChange(select);
}

function selectText(key, start, end) {
  const { element, run } = resolveKey(key);
  checkNotPassword(element);
  if (run) {
    const expected = sliceChars(measureRun(run, getComputedStyle(element)).text, start, end);
    const range = new Range();
    range.setStart(run[0], 0);
    range.setEnd(run.at(-1), run.at(-1).length);
    return selectRenderedText(range, expected, start);
  }
  const isField = (isTextControl(element) && element.selectionStart !== null) || isEditingHost(element);
  if (!isField) {
    const range = new Range();
    range.selectNodeContents(element);
    return selectRenderedText(range, sliceChars(readFullText(key), start, end), start);
  }
  focus(key);
  const serialized = isTextControl(element) ? { text: element.value } : serializeEditable(element);
  const offsets = [start, end].map((offset) => sliceChars(serialized.text, 0, offset).length);
  if (isTextControl(element)) element.setSelectionRange(...offsets);
  else
    getSelection().setBaseAndExtent(...offsets.flatMap((offset) => findEditablePosition(serialized, element, offset)));
}

// The selection that the last call of `selectRenderedText` made, with its offsets in the text of its node.
let staticSelection;

// Selects the first occurrence of `expected` in `range` that does not begin before the character `start`.
function selectRenderedText(range, expected, start) {
  const walker = page.createTreeWalker(range.commonAncestorContainer, NodeFilter.SHOW_TEXT);
  const [starts, container] = [new Map(), range.commonAncestorContainer];
  let text = "";
  for (let node = isText(container) ? container : walker.nextNode(); node; node = walker.nextNode()) {
    if (!range.intersectsNode(node)) continue;
    starts.set(node, text.length);
    text += node.data;
  }
  const pattern = new RegExp(expected.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"), "g");
  pattern.lastIndex = start;
  const match = pattern.exec(text);
  if (!match) throw new Failure("NOT_SUPPORTED", "the text cannot be selected");
  const offsets = [match.index, match.index + match[0].length];
  getSelection().setBaseAndExtent(...offsets.flatMap((offset) => findEditablePosition({ starts }, container, offset)));
  staticSelection = { container, expected, start, end: start + countChars(expected) };
}

function readFullText(key) {
  const { element, run } = resolveKey(key);
  checkNotPassword(element);
  if (run) return measureRun(run, getComputedStyle(element)).text;
  const role = getRole(element);
  return readValue(element, role) ?? (computeName(element, role) || collapseSpaces(readContentText(element)));
}

const readText = (key, start, end) => sliceChars(readFullText(key), start, end);

// The `NodeDetails` of the node `key`.
function readDetails(viewport, key) {
  const { element, run } = resolveKey(key);
  const walk = new TreeWalk(viewport, true, MAX_DETAIL_NODES);
  const node = { ...walk.visitRoot(key).node, key };
  const details = { node, actions: COMMAND_ROLES.has(node.role) || node.states.includes("clickable") ? ["press"] : [] };
  if (isPasswordField(element)) {
    node.value = node.value_length = undefined;
  } else if (!run && (isTextControl(element) || isEditingHost(element))) {
    const { text, start, end } = readSelection(element);
    const toChars = (offset) => countChars(text.slice(0, offset));
    if (end !== undefined) details.caret = toChars(end);
    if (start < end) details.selection = { start: toChars(start), end: toChars(end) };
  } else if (staticSelection && unshadow(element).contains(staticSelection.container)) {
    const { expected, start, end } = staticSelection;
    if (collapseSpaces(String(getSelection())) === collapseSpaces(expected)) details.selection = { start, end };
  }
  if (["slider", "spinbutton"].includes(node.role) && Number.isFinite(parseFloat(node.value)))
    details.number = parseFloat(node.value);
  return details;
}
