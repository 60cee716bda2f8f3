// Accessible names, after the W3C's computation. The value of a field is never part of a name.

const UNRENDERED_TAGS = new Set([
  "head",
  "script",
  "style",
  "template",
  "noscript",
  "datalist",
  "title",
  "desc",
  "defs",
]);
const DEFAULT_BUTTON_LABELS = { submit: "Submit", image: "Submit", reset: "Reset" };
const MAX_ICON_NAME_LENGTH = 200;
const MAX_NAME_DEPTH = 100;

// The text that CSS generates at `pseudo`, which is "::before" or "::after".
function readGeneratedText(element, pseudo) {
  const { content, display } = getComputedStyle(element, pseudo);
  if (!content.includes('"') || content.includes("url(") || display === "none") return "";
  // An alternative text follows a slash.
  const strings =
    content
      .split(/(?<=") \/ (?=")/)
      .at(-1)
      .match(/"(?:[^"\\]|\\.)*"/g) ?? [];
  const unescape = (_, hex, character) => character ?? String.fromCodePoint(parseInt(hex, 16));
  return strings.map((string) => string.slice(1, -1).replace(/\\(?:([0-9a-f]{1,6}) ?|(.))/g, unescape)).join("");
}

function readNativeLabel(element) {
  if (isInput(element, "button", "submit", "reset", "image")) {
    return element.alt || element.value || DEFAULT_BUTTON_LABELS[element.type];
  }
  if (element instanceof HTMLImageElement) return element.alt;
  if (element instanceof HTMLOptionElement || element instanceof HTMLOptGroupElement) return element.label;
  return element instanceof SVGElement ? element.querySelector(":scope > title")?.textContent : "";
}

// The text that `node` contributes to the name of an ancestor. `includesHidden` is set inside a hidden label.
function readTextAlternative(node, includesHidden, depth) {
  if (isText(node)) return node.data;
  if (!isElement(node) || UNRENDERED_TAGS.has(getTag(node)) || depth > MAX_NAME_DEPTH) return "";
  const style = getComputedStyle(node);
  const isHidden =
    style.display === "none" || style.visibility !== "visible" || getAttribute(node, "aria-hidden") === "true";
  if ((isHidden && !includesHidden) || isMasked(style) || FIELD_ROLES.has(getRole(node))) return "";
  const label = getAttribute(node, "aria-label") || readNativeLabel(node);
  const text = label || readContentText(node, includesHidden, depth + 1) || getAttribute(node, "title") || "";
  return style.display === "inline" && !label && getTag(node) !== "br" ? text : ` ${text} `;
}

function readContentText(element, includesHidden = false, depth = 0) {
  if (depth === 0 && isMasked(getComputedStyle(element))) return "";
  const parts = listChildren(element).map((child) => readTextAlternative(child, includesHidden, depth));
  return readGeneratedText(element, "::before") + parts.join("") + readGeneratedText(element, "::after");
}

function readLabelTexts(labels) {
  const readLabel = (label) => {
    if (label instanceof HTMLTextAreaElement || isEditingHost(label)) return "";
    const isHidden = !unshadow(label).checkVisibility({ visibilityProperty: true });
    return getAttribute(label, "aria-label") || readNativeLabel(label) || readContentText(label, isHidden);
  };
  return collapseSpaces([...(labels ?? [])].map(readLabel).join(" "));
}

function findNativeLabels(element, role) {
  const captionTag = { fieldset: "legend", table: "caption", figure: "figcaption" }[getTag(element)];
  if (captionTag) return element.querySelectorAll(`:scope > ${captionTag}`);
  // Looking up `labels` searches the whole document.
  const mayHaveLabels =
    role !== "group" && (getAttribute(element, "id") !== null || unshadow(element).closest("label"));
  return mayHaveLabels ? unshadow(element).labels : [];
}

function computeName(element, role) {
  const name =
    (getAttribute(element, "aria-labelledby") !== null && readLabelTexts(unshadow(element).ariaLabelledByElements)) ||
    getAttribute(element, "aria-label")?.trim() ||
    readLabelTexts(findNativeLabels(element, role)) ||
    readNativeLabel(element) ||
    (CONTENT_NAMED_ROLES.has(role) && readContentText(element).trim()) ||
    (FIELD_ROLES.has(role) && (getAttribute(element, "placeholder") || getAttribute(element, "aria-placeholder"))) ||
    (!ITEM_ROLES.has(role) && getAttribute(element, "title")) ||
    (isInput(element, "file") && "Choose File");
  return collapseSpaces(name || "");
}

function computeDescription(element) {
  const describers =
    getAttribute(element, "aria-describedby") !== null ? unshadow(element).ariaDescribedByElements : [];
  return readLabelTexts(describers) || getAttribute(element, "aria-description") || getAttribute(element, "title");
}

// The inline color of a basic SVG shape or of an empty box, and the kind of that shape. Neither shows a symbol.
function describeSwatch(element) {
  if (listChildren(element).some(isElement)) return undefined;
  const [style, isShape] = [getComputedStyle(element), matches(element, "rect, circle, ellipse, polygon")];
  const color = isShape ? (getAttribute(element, "fill") ?? style.fill) : unshadow(element).style?.backgroundColor;
  const hasImage = [style.backgroundImage, style.maskImage, style.content].some((value) => value.includes("url("));
  const hasGlyph = ["::before", "::after"].some((pseudo) => getComputedStyle(element, pseudo).content !== "none");
  if (!color || hasImage || hasGlyph || !matches(element, "div, span, li, td, rect, circle, ellipse, polygon")) return;
  return `color ${color}${isShape ? ` ${getTag(element)}` : ""}`;
}

// The image file name and the CSS classes of `element` and its first child, by which the policy recognizes an icon.
function computeIconName(element) {
  const names = [listChildren(element).find(isElement), element].filter(Boolean).flatMap((part) => {
    const source = getAttribute(part, "src");
    const fileStem = source && !source.startsWith("data:") && source.split(/[?#]/)[0].split("/").at(-1).split(".")[0];
    return [fileStem, getAttribute(part, "class")];
  });
  return [describeSwatch(element), ...names].filter(Boolean).join(" ").slice(0, MAX_ICON_NAME_LENGTH) || undefined;
}
