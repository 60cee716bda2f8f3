// Access to the DOM, shadow roots included, and the keys of its nodes.

// A global is looked up anew on each use, which takes a tenth of the time of a large read.
const { Document, Element, ShadowRoot, SVGElement, Text, getComputedStyle } = window;
const { HTMLDetailsElement, HTMLFormElement, HTMLFrameElement, HTMLIFrameElement, HTMLImageElement } = window;
const { HTMLInputElement, HTMLLabelElement, HTMLMeterElement, HTMLOptGroupElement, HTMLOptionElement } = window;
const { HTMLProgressElement, HTMLSelectElement, HTMLSlotElement, HTMLTextAreaElement } = window;

class Failure extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

const prototypeAccess = {
  get(target, name) {
    const value = Reflect.get(Object.getPrototypeOf(target), name, target);
    return typeof value === "function" ? value.bind(target) : value;
  },
};

// In every world, an element named "id" or "children" shadows that property of its form or document.
const unshadow = (node) =>
  node instanceof HTMLFormElement || node instanceof Document ? new Proxy(node, prototypeAccess) : node;

const page = unshadow(document);
const isText = (node) => node instanceof Text;
const isElement = (node) => node instanceof Element;
const getTag = (element) => unshadow(element).localName;
const getAttribute = (element, name) => unshadow(element).getAttribute(name);
const matches = (element, selector) => unshadow(element).matches(selector);

const closedShadowRoots = new WeakMap();
const getShadowRoot = (element) => unshadow(element).shadowRoot ?? closedShadowRoots.get(element);

// The children in the flat tree, which is the tree that is rendered.
function listChildren(element) {
  const children = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (children.length > 0) return children;
  const parent = unshadow(getShadowRoot(element) ?? element);
  for (let child = parent.firstChild; child; child = unshadow(child).nextSibling) children.push(child);
  return children;
}

function getParent(node) {
  const parent = unshadow(node).assignedSlot ?? unshadow(node).parentNode;
  return parent instanceof ShadowRoot ? parent.host : isElement(parent) ? parent : null;
}

// `element`, its parent, and so on.
function listPath(element) {
  const path = [];
  for (let current = element; current; current = getParent(current)) path.push(current);
  return path;
}

// Repeats `select` in each shadow root, starting in the document.
function descendShadowRoots(select) {
  let element = select(page);
  for (let root; element && (root = getShadowRoot(element));) {
    const inner = select(root);
    if (!inner || inner === element || unshadow(inner).getRootNode() !== root) break;
    element = inner;
  }
  return element;
}

const getActiveElement = () => descendShadowRoots((root) => root.activeElement);
const getElementAt = ([x, y]) => descendShadowRoots((root) => root.elementFromPoint(x, y));

// The element that receives the keys, and the item that it names as its current one.
function listFocusedElements() {
  const active = getActiveElement();
  if (!active || (active === page.body && !active.isContentEditable)) return [page.documentElement];
  return [active, unshadow(active).ariaActiveDescendantElement].filter(Boolean);
}

// A key is `{keyPrefix}.{id}` for an element, with the suffix `:{index}` for one of the text runs among its children.
const keysByElement = new WeakMap();
const elementsByKey = new Map();
const keyFinalizer = new FinalizationRegistry((key) => elementsByKey.delete(key));
let lastId = 0;

function getKey(element) {
  let key = keysByElement.get(element);
  if (!key) {
    key = `${keyPrefix}.${++lastId}`;
    keysByElement.set(element, key);
    elementsByKey.set(key, new WeakRef(element));
    keyFinalizer.register(element, key);
  }
  return key;
}

const createStaleFailure = () => new Failure("STALE_REF", "the element is no longer in the page");

function resolveKey(key) {
  const [elementKey, runIndex] = key.split(":");
  const element = elementsByKey.get(elementKey)?.deref();
  if (!element || !unshadow(element).isConnected) throw createStaleFailure();
  if (runIndex === undefined) return { element };
  const run = listContent(element).filter(Array.isArray)[runIndex];
  if (!run) throw createStaleFailure();
  return { element, run };
}

function resolveElement(key) {
  const { element, run } = resolveKey(key);
  if (run) throw new Failure("NOT_SUPPORTED", "the target is plain text");
  return element;
}
